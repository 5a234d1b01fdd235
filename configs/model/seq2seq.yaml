# @package _global_
# An encoder and a decoder with attention
defaults:
  - override /optimizer: muon

model:
  _target_: trainer.models.seq2seq.Seq2Seq
  cell: lstm # elman, jordan, gru
  hidden: 256
  layers: 1
  bidirectional: true # the encoder; the decoder would see its answer
  attention: true
  dropout: 0.1
  embedding: 128
  word_dropout: 0.02
  beam: 3 # 1 is greedy

clip: 1.0
