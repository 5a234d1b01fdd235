# @package _global_
# A tag depends on the words after it too. Word dropout teaches it to tag unknown words from their context.
model:
  bidirectional: true
  dropout: 0.3
  word_dropout: 0.1
