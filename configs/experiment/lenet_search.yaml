# @package _global_
# A search for LeNet's rate, decay and crop on the built-in sample
defaults:
  - override /model: lenet
  - override /search: tpe

search:
  trials: 20
  space:
    optimizer.lr: tag(log, interval(1e-3, 0.3))
    optimizer.weight_decay: tag(log, interval(1e-3, 1))
    data.augment.crop: range(0, 3)
