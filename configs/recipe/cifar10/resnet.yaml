# @package _global_
defaults:
  - /recipe/growing
  - optional /rates/cifar10_deep: ${optimizer}
  - _self_

epochs: 13
batch_size: 192
