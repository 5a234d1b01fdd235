format: 2
choices:
  model: lstm
  data: series
  optimizer: adamw
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 800
  least: 2
  most: 20
batch_size: auto
auto_batch_steps: 16
auto_batch_limit: 256
accumulate: 1
clip: 1.0
ema: 0.98
model:
  _target_: model/lstm
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  cell: lstm
  hidden: 8
  layers: 1
  bidirectional: false
  dropout: 0.0
  embedding: 128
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
output: /tmp/formats/series/run
optimizer:
  _target_: optimizer/adamw
  lr: 0.002
  betas:
  - 0.9
  - 0.999
  eps: 1.0e-08
  weight_decay: 0.05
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
  _target_: data/series
  limit: null
  val_size: 0.15
  folds: null
  fold: 0
  test_size: 0.15
  path: /tmp/formats/series/data/sales.csv
  target: sales
  horizon: 3
  id: auto
  known: null
  interval: 0.8
  season: auto
  window: 9
  date: null
  ignore: null
  missing: auto
  val_path: null
  test_path: null
  encoding: null
  sheet: null
  decimal: null
  date_order: null
