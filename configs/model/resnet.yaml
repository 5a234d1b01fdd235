# @package _global_
# ResNet 20, 32, 56, 18, 34 or 50
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.resnet.ResNet
  depth: auto # 20 for small images, else 18
  shortcut: projection # where the shape changes: projection (a 1x1 convolution) or identity (zero-padded)
  init: small_residual # residual branches start at a quarter scale; he is He initialisation, with batch-norm scales of 1
