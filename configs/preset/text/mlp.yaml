# @package _global_
# A bag of words is memorised quickly.
model:
  depth: 1
  width: 64
  dropout: 0.5
tuned:
  adam: {lr: 1e-3}
  adamw: {lr: 1e-3}
  adagrad: {lr: 0.01}
