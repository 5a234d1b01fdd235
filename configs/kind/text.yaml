# @package _global_
# What all labelled texts share.
data:
  val_size: 0.1
  test_size: 0.1

epochs: auto
auto_epochs:
  steps: 800
  least: 3
  most: 20
batch_size: auto
auto_batch_limit: 64
