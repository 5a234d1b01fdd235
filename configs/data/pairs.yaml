# @package _global_
# Your own sentence pairs, a tab between them
defaults:
  - override /model: seq2seq
  - override /kind: pairs

data:
  _target_: trainer.data.text.pairs.Pairs
  path: ???
  val_path: null
  test_path: null
  encoding: null
  reverse: false # translate from the second column into the first
  hashing: false # words by their letter trigrams instead of a vocabulary
  vocabulary: 30000 # at most
  pieces: 3000 # word pieces that translations are written in
  max_length: 100 # tokens
