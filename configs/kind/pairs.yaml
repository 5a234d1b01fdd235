# @package _global_
# What all sentence pairs share.
data:
  val_size: 0.03
  test_size: 0.03

epochs: auto
auto_epochs:
  steps: 1200
  least: 2
  most: 60
batch_size: auto
