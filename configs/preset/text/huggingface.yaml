# @package _global_
# A linear head takes large steps well. Fine-tuning needs few epochs, at a far lower rate.
model:
  freeze: true
  members: ${trainer.if:${model.freeze},5,1}
  body_lr_ratio: 0.002
epochs: ${trainer.if:${model.freeze},auto,3}
auto_epochs:
  steps: 1000
  least: 3
  most: 25
tuned:
  adam: {lr: 0.018}
  adamw: {lr: 0.018, weight_decay: 0.03}
  rmsprop: {lr: 0.018}
  adagrad: {lr: 0.18}
  muon: {lr: 0.054, weight_decay: 0.03}
