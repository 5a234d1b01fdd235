# @package _global_
# What all tables share.
data:
  val_size: 0.15
  test_size: 0.15

epochs: auto
batch_size: auto
