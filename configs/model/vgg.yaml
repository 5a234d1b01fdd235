# @package _global_
# VGG 11, 13, 16 or 19
defaults:
  - override /family: wide

model:
  _target_: trainer.models.vgg.VGG
  depth: 11
  hidden: auto # 4096, or 512 for small images
  dropout: 0.5
  batch_norm: true
