# @package _global_
# Its steps are costly, so they are few and large. A small or noisy table is at its best long before the rate has
# fallen, and the average of the weights stands in for that.
auto_batch_steps: 12
auto_epochs:
  steps: 1500
  least: 5
  most: 34
ema: 0.99
early_stopping:
  patience: 12
