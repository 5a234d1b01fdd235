# @package _global_
# DenseNet-BC 40, 100, 121, 169 or 201
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.densenet.DenseNet
  depth: auto # 40 for small images, else 121
  growth: auto # 12 up to depth 100, else 32
