# @package _global_
defaults:
  - /preset/corpus/lstm
