# @package _global_
# What all running text shares.
data:
  val_size: 0.05
  test_size: 0.05

epochs: auto
auto_epochs:
  steps: 2400
  least: 1
  most: 40
batch_size: 32
