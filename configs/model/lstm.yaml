# @package _global_
# Long short-term memory
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.recurrent.Recurrent
  cell: lstm
  hidden: 128
  layers: 1
  bidirectional: false
  dropout: 0.0

clip: 1.0
