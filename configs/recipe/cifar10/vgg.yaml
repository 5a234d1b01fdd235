# @package _global_
# VGG on CIFAR-10, with AdamW and the linear schedule
data:
  augment: # small images take less than half the time, and teach most of what the network learns
    crop: 1 # so short a run has no time to overfit
    grow: 0.5
    grown_at: 0.88
batch_size: 128
tuned:
  adamw: {lr: 1e-3}
