# @package _global_
# ResNet-20 on CIFAR-10 as in He et al. (2016), section 4.2
defaults:
  - override /optimizer: sgd
  - override /scheduler: multistep
  - override /model: resnet
  - override /data: cifar10
  - override /recipe: none

model:
  depth: 20
  shortcut: identity
  init: he
data:
  val_size: 0 # all 50,000 training images, and the last weights
  augment:
    crop: 4
    flip: true
epochs: 164 # 391 steps each: 64,124 for the paper's 64,000
batch_size: 128
optimizer:
  lr: 0.1
  momentum: 0.9
  nesterov: false
  weight_decay: 1e-4
scheduler:
  warmup: 0
  milestones: [0.5, 0.75] # the paper's steps 32,000 and 48,000
  gamma: 0.1
loss:
  label_smoothing: 0.0
