# @package _global_
# Gated recurrent units
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.recurrent.Recurrent
  cell: gru
  hidden: 128
  layers: 1
  bidirectional: false
  dropout: 0.0
  embedding: 128 # for text
  word_dropout: 0.0 # share of words that training takes for unknown

clip: 1.0
