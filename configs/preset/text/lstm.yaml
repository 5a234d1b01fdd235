# @package _global_
# A few thousand labelled texts are memorised quickly.
model:
  bidirectional: true
  dropout: 0.5
  word_dropout: 0.15
