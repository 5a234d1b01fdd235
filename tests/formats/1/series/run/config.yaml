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
  steps: 2000
  least: 10
  most: 60
batch_size: auto
auto_batch_limit: 256
accumulate: 1
clip: 1.0
model:
  _target_: trainer.models.recurrent.Recurrent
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
graph: false
figures: false
histograms: false
output: /tmp/formats/series/run
optimizer:
  _target_: trainer.engine.optimizers.adamw
  lr: 0.002
  betas:
  - 0.9
  - 0.999
  eps: 1.0e-08
  weight_decay: 0.05
scheduler:
  _target_: trainer.engine.schedules.Linear
  warmup: 0.05
  final: 0.0
early_stopping:
  monitor: auto
  patience: auto
  min_delta: 0.0
loss:
  name: auto
  label_smoothing: 0.0
  class_weights: null
  weights: null
data:
  _target_: trainer.data.tables.series.SeriesFile
  limit: null
  val_size: 0.15
  folds: null
  fold: 0
  test_size: 0.15
  path: /tmp/formats/series/data/sales.csv
  target: sales
  window: 9
  horizon: 3
  date: null
  ignore: null
  val_path: null
  test_path: null
  encoding: null
  sheet: null
  decimal: null
  date_order: null
