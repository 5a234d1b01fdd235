# @package _global_
# Any text, to learn to continue it
defaults:
  - override /model: lstm
  - override /kind: corpus

data:
  _target_: trainer.data.text.corpus.Corpus
  path: ???
  val_path: null
  test_path: null
  encoding: null
  unit: char # or word
  length: 128 # tokens in a training example
  vocabulary: 10000 # at most
