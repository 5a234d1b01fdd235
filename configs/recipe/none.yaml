# @package _global_
# Only the defaults that a model has on any data.
