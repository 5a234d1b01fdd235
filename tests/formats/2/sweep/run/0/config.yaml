format: 2
choices:
  model: mlp
  data: fashion_sample
  optimizer: adamw
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 2
time_limit: null
auto_epochs:
  steps: 2000
  least: 10
  most: 60
batch_size: 128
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
  width: 2
  activation: relu
  dropout: 0.1
  batch_norm: false
  bins: auto
penalty:
  l1: 0.0
  l2: 0.0
seed: 0
device: auto
precision: auto
compile: false
graph: auto
figures: false
histograms: false
output: /tmp/formats/sweep/run/0
optimizer:
  _target_: optimizer/adamw
  lr: 0.00949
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
  _target_: data/fashion_sample
  limit: 40
  val_size: 0.1
  folds: null
  fold: 0
  augment:
    crop: 1
    flip: true
    cutout: 0
    zoom: 0.0
    jitter: 0.0
    mixup: 0.0
    cutmix: 0.0
    grow: null
    grown_at: 0.5
