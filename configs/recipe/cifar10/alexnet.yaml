# @package _global_
defaults:
  - /recipe/growing
  - optional /rates/cifar10_wide: ${optimizer}
