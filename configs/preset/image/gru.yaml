# @package _global_
defaults:
  - /preset/image/lstm
