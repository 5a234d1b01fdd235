# @package _global_
# One layer takes large steps well, and decay would pull it away from the best fit.
tuned:
  sgd: {weight_decay: 0.0}
  adam: {lr: 5e-3}
  adamw: {lr: 5e-3, weight_decay: 0.0}
  rmsprop: {lr: 5e-3}
  adagrad: {lr: 0.05}
  muon: {lr: 0.03, weight_decay: 0.0}
