format: 2
choices:
  model: mlp
  data: table
  optimizer: adamw
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 2000
  least: 10
  most: 60
batch_size: auto
auto_batch_steps: 32
auto_batch_limit: 256
accumulate: 1
clip: null
ema: 0.0
model:
  _target_: model/mlp
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  depth: 2
  width: 16
  activation: relu
  dropout: 0.1
  batch_norm: false
  bins: 4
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
output: /tmp/formats/table/run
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
  _target_: data/table
  limit: null
  val_size: 0.15
  folds: null
  fold: 0
  test_size: 0.15
  path: /tmp/formats/table/data/table.csv
  target: price
  val_path: null
  test_path: null
  labels: null
  task: auto
  group: auto
  split_by: null
  missing: auto
  numbers: null
  categories: null
  dates: null
  texts: null
  ignore: null
  encoding: null
  sheet: null
  decimal: null
  date_order: null
