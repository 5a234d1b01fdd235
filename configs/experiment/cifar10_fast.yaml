# @package _global_
# 0.90 on CIFAR-10 in minutes on a CPU
defaults:
  - override /optimizer: muon
  - override /model: airnet
  - override /data: cifar10

model:
  widths: [32, 96, 128]
data:
  augment:
    grow: 0.54 # 17 and then 25 pixels, which its pooling halves with none left over
    grown_at: 0.8
epochs: 10
batch_size: 256
optimizer:
  lr: 0.095
  momentum: 0.68
  rest_lr_ratio: 0.16
scheduler:
  warmup: 0.03
