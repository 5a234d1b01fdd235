format: 2
choices:
  model: lstm
  data: corpus
  optimizer: muon
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 2400
  least: 1
  most: 40
batch_size: 16
auto_batch_steps: 32
auto_batch_limit: 256
accumulate: 1
clip: 1.0
ema: 0.0
model:
  _target_: model/lstm
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  cell: lstm
  hidden: 8
  layers: 1
  bidirectional: false
  dropout: 0.1
  embedding: 4
  word_dropout: 0.0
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
output: /tmp/formats/corpus/run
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
  _target_: data/corpus
  limit: 60
  val_size: 0.05
  folds: null
  fold: 0
  test_size: 0.05
  path: /tmp/formats/corpus/data/text.txt
  val_path: null
  test_path: null
  encoding: null
  unit: char
  length: 16
  vocabulary: 10000
