format: 2
choices:
  model: ensemble
  data: table
  optimizer: muon
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 1500
  least: 5
  most: 34
batch_size: auto
auto_batch_steps: 12
auto_batch_limit: 256
accumulate: 1
clip: null
ema: 0.99
model:
  _target_: model/ensemble
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  members: 2
  depth: 1
  width: 4
  activation: silu
  dropout: 0.1
  bins: 2
  waves: 1
  text_encoder: auto
  image_encoder: vit_small_patch14_dinov2.lvd142m
penalty:
  l1: 0.0
  l2: 0.0
seed: 0
device: cpu
precision: fp32
compile: false
graph: auto
figures: false
histograms: false
output: /tmp/formats/ensemble/run
optimizer:
  _target_: optimizer/muon
  lr: 0.035
  momentum: 0.8
  weight_decay: 0.2
  rest: adamw
  rest_lr_ratio: 0.33
scheduler:
  _target_: scheduler/linear
  warmup: 0.05
  final: 0.0
early_stopping:
  monitor: auto
  patience: 12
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
  path: /tmp/formats/ensemble/data/table.csv
  target: grade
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
