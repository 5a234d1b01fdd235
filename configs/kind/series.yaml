# @package _global_
# What all series share.
data:
  val_size: 0.15
  test_size: 0.15

epochs: auto
auto_epochs:
  steps: 800
  least: 2
  most: 20
batch_size: auto
auto_batch_steps: 16
ema: 0.98 # the best epoch often comes before the rate has fallen
