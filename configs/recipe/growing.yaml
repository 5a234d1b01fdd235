# @package _global_
# Progressive resizing alone, for any optimizer
data:
  augment: # small images take less than half the time, and teach most of what the network learns
    crop: 1 # so short a run has no time to overfit
    grow: 0.5
    grown_at: 0.88
