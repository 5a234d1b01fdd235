# @package _global_
# Elman's recurrent network
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.recurrent.Recurrent
  cell: elman
  hidden: 128
  layers: 1
  bidirectional: false
  dropout: 0.0

clip: 1.0
