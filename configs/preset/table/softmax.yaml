# @package _global_
# One layer takes large steps well, and decay would pull it away from the best fit.
tuned:
  sgd: {lr: 0.03, weight_decay: 0.0}
  adam: {lr: 0.03}
  adamw: {lr: 0.03, weight_decay: 0.0}
  rmsprop: {lr: 0.03}
  adagrad: {lr: 0.3}
  muon: {lr: 0.09, weight_decay: 0.0}
