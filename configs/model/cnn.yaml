# @package _global_
# A convolutional network of your own design
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.cnn.CNN
  channels: [32, 64] # a stage for each
  convolutions: 1 # in each stage, or a list with a number for each
  kernel: 3
  pool: max # after each stage: max, avg, none, or the side of a max pooling
  hidden: [128] # a dense layer for each
  activation: relu
  batch_norm: false
  dropout: 0.0 # after each dense layer
