# @package _global_
# A shallow, wide network on whitened patches, which learns small images fast
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.airnet.AirNet
  widths: [32, 64, 160] # a stage for each
  convolutions: 2 # in each stage
  activation: gelu
  mirror: false # also look at each image's mirror image, once trained
