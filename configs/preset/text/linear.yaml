# @package _global_
# One layer takes large steps well, and decay would pull it away from the best fit.
tuned:
  sgd: {weight_decay: 0.0}
  adam: {lr: 0.01}
  adamw: {lr: 0.01, weight_decay: 0.0}
  rmsprop: {lr: 0.01}
  adagrad: {lr: 0.1}
  muon: {lr: 0.03, weight_decay: 0.0}
