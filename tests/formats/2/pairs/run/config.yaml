format: 2
choices:
  model: seq2seq
  data: pairs
  optimizer: muon
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 1200
  least: 2
  most: 60
batch_size: 16
auto_batch_steps: 32
auto_batch_limit: 256
accumulate: 1
clip: 1.0
ema: 0.0
model:
  _target_: model/seq2seq
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  cell: lstm
  hidden: 8
  layers: 1
  bidirectional: true
  attention: true
  dropout: 0.1
  embedding: 4
  word_dropout: 0.02
  beam: 3
penalty:
  l1: 0.0
  l2: 0.0
seed: 0
device: cpu
precision: auto
compile: false
graph: auto
figures: false
histograms: false
output: /tmp/formats/pairs/run
optimizer:
  _target_: optimizer/muon
  lr: 0.03
  momentum: 0.9
  weight_decay: 0.05
  rest: adamw
  rest_lr_ratio: 0.33
scheduler:
  _target_: scheduler/linear
  warmup: 0.05
  final: 0.0
early_stopping:
  monitor: auto
  patience: auto
  min_delta: 0.0
  tolerance: 0.0
loss:
  name: auto
  label_smoothing: 0.0
  class_weights: null
  weights: null
data:
  _target_: data/pairs
  limit: 60
  val_size: 0.03
  folds: null
  fold: 0
  test_size: 0.03
  path: /tmp/formats/pairs/data/text.txt
  val_path: null
  test_path: null
  encoding: null
  reverse: false
  hashing: false
  vocabulary: 30000
  pieces: 3000
  max_length: 100
