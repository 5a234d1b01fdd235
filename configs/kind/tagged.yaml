# @package _global_
# What all tagged sentences share.
data:
  val_size: 0.1
  test_size: 0.1

epochs: auto
auto_epochs:
  steps: 2000
  least: 3
  most: 40
batch_size: auto
auto_batch_limit: 64
