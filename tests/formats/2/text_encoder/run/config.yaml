format: 2
choices:
  model: huggingface
  data: text
  optimizer: adamw
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 1000
  least: 3
  most: 25
batch_size: auto
auto_batch_steps: 32
auto_batch_limit: 64
accumulate: 1
clip: null
ema: 0.0
model:
  _target_: model/huggingface
  start_from: null
  freeze: true
  body_lr_ratio: 0.002
  name: tiny/bert
  ngrams: true
  dropout: 0.5
  members: 5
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
output: /tmp/formats/text_encoder/run
optimizer:
  _target_: optimizer/adamw
  lr: 0.018
  betas:
  - 0.9
  - 0.999
  eps: 1.0e-08
  weight_decay: 0.03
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
  _target_: data/text
  limit: 60
  val_size: 0.1
  folds: null
  fold: 0
  test_size: 0.1
  path: /tmp/formats/text_encoder/data/text.csv
  val_path: null
  test_path: null
  encoding: null
  sheet: null
  text: null
  target: null
  labels: null
  task: auto
  group: auto
  split_by: null
  missing: auto
  hashing: false
  vocabulary: 30000
  max_length: 400
