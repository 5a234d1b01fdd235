# @package _global_
# Fit Himmelblau's function with a 2-10-1 sigmoid network, and draw the fit
defaults:
  - override /optimizer: adamw
  - override /scheduler: constant
  - override /early_stopping: none
  - override /loss: mse
  - override /model: mlp
  - override /data: himmelblau

model:
  depth: 1
  width: 10
  activation: sigmoid
  dropout: 0.0
  bins: 0
optimizer:
  lr: 0.01
  weight_decay: 0.01
epochs: 3000
batch_size: 14641 # the whole grid
seed: 13
