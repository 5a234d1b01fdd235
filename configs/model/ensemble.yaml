# @package _global_
# Several MLPs at once, each of which holds out its own fold
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.ensemble.Ensemble
  members: 8
  depth: 3 # hidden layers
  width: 128
  activation: silu
  dropout: 0.1
  bins: 16 # ramps for each number
  waves: 4 # periodic features for each number
  text_encoder: auto # for columns of free text, as for model=huggingface; null leaves them out
  image_encoder: vit_small_patch14_dinov2.lvd142m # for columns that name photos; null leaves them out

tuned: # a short run, whose weights are averaged, takes a high rate
  muon: {lr: 0.035, momentum: 0.8, weight_decay: 0.2}
