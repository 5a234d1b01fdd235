# @package _global_
# Your own sentences with a tag for each token (CoNLL)
defaults:
  - override /model: lstm
  - override /kind: tagged

data:
  _target_: trainer.data.text.conll.Conll
  path: ???
  val_path: null
  test_path: null
  encoding: null
  hashing: false # words by their letter trigrams instead of a vocabulary
  vocabulary: 30000 # at most
  max_length: 400 # tokens of a training sentence
