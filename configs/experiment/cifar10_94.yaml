# @package _global_
# 0.94 on CIFAR-10 in seconds on a GPU
defaults:
  - cifar10_fast
  - _self_

model:
  widths: [64, 256, 256]
  mirror: true
data:
  augment:
    grow: null # a GPU gains little from smaller images
epochs: 13
batch_size: 1000
optimizer:
  lr: 0.15
  weight_decay: 0.09
loss:
  label_smoothing: 0.15
