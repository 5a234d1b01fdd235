# @package _global_
defaults:
  - /preset/tagged/lstm
