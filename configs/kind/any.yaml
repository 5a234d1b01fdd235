# @package _global_
# Data that shares no defaults with other data.
