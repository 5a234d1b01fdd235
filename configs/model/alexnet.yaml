# @package _global_
# AlexNet
model:
  _target_: trainer.models.alexnet.AlexNet
  hidden: auto # 4096, or 512 for small images
  dropout: 0.5
  batch_norm: true

tuned: # a wide network without shortcuts needs lower rates
  sgd: {lr: 0.01}
  adam: {lr: 3e-4}
  adamw: {lr: 3e-4}
  rmsprop: {lr: 1e-4}
  adagrad: {lr: 3e-3}
