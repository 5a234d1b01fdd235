# @package _global_
# DenseNet on CIFAR-10, with Muon and the linear schedule
data:
  augment: # small images take less than half the time, and teach most of what the network learns
    crop: 1 # so short a run has no time to overfit
    grow: 0.5
    grown_at: 0.88
batch_size: 128
tuned: # a short run gains from a high rate and a low momentum
  muon: {lr: 0.058, momentum: 0.75, weight_decay: 0.042, rest_lr_ratio: 0.25}
