# @package _global_
# LeNet-5
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.lenet.LeNet
  activation: relu
  batch_norm: false
  dropout: 0.0 # after each dense layer
