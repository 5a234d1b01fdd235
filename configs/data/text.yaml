# @package _global_
# Your own texts, each with a class or a number
defaults:
  - override /model: huggingface
  - override /kind: text

data:
  _target_: trainer.data.text.documents.Documents
  path: ???
  val_path: null
  test_path: null
  encoding: null
  sheet: null
  text: null # a column or a list of them; null is every column of free text
  target: null # null is the only other column
  labels: null # what separates several labels in a target's cell, such as ";"
  task: auto # classification, regression
  group: auto # the group column, such as a patient's ID: each value's rows stay in one split; null is none
  split_by: null # a column of dates or numbers, whose latest rows are held out
  missing: auto # labels that count as missing; auto is NA and the like
  hashing: false # words by their letter trigrams instead of a vocabulary
  vocabulary: 30000 # at most
  max_length: 400 # tokens
