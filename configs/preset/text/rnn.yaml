# @package _global_
defaults:
  - /preset/text/lstm
