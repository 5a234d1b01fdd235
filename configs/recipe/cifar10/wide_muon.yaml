# @package _global_
# VGG or AlexNet on CIFAR-10, to select together with optimizer=muon
data:
  augment: # small images take less than half the time, and teach most of what the network learns
    crop: 1 # so short a run has no time to overfit
    grow: 0.5
    grown_at: 0.88
batch_size: 384 # orthogonalising such wide layers is costly, so each step takes more images
tuned:
  muon: {momentum: 0.75, rest_lr_ratio: 0.1}
