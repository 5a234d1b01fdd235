# @package _global_
# A frozen encoder's features are computed once, so they can't be augmented. Fine-tuning needs few epochs.
model:
  freeze: ${trainer.if:${model.pretrained},true,false}
  members: ${trainer.if:${model.freeze},5,1}
  body_lr_ratio: 0.005
data:
  augment:
    crop: ${trainer.if:${model.freeze},0,4}
    flip: false
epochs: ${trainer.if:${model.freeze},auto,10}
auto_epochs:
  steps: 400
  least: 5
  most: 40
batch_size: 32
tuned: # a head on pretrained features overfits at the usual rates
  sgd: {lr: 0.01}
  rmsprop: {lr: 2e-3}
  muon: {lr: 6e-3}
