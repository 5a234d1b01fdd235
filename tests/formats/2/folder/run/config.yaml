format: 2
choices:
  model: airnet
  data: folder
  optimizer: muon
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 2000
  least: 10
  most: 60
batch_size: 8
auto_batch_steps: 32
auto_batch_limit: 256
accumulate: 1
clip: null
ema: 0.0
model:
  _target_: model/airnet
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  widths:
  - 4
  - 4
  convolutions: 2
  activation: gelu
  mirror: false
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
output: /tmp/formats/folder/run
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
  _target_: data/folder
  limit: null
  val_size: 0.15
  folds: null
  fold: 0
  augment:
    crop: 4
    flip: false
    cutout: 0
    zoom: 0.0
    jitter: 0.0
    mixup: 0.0
    cutmix: 0.0
    grow: null
    grown_at: 0.5
  path: /tmp/formats/folder/data/photos
  val_path: null
  test_path: null
  target: null
  labels: null
  group: auto
  split_by: null
  encoding: null
  size: 16
  memory: 1.0
  root: /tmp/formats/cache
  test_size: 0.15
