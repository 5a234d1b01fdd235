# @package _global_
defaults:
  - /preset/series/lstm
