# @package _global_
# Characters and words need a large state to spell from, and few tokens need only a small embedding.
model:
  hidden: 384
  embedding: 64
  dropout: 0.1
