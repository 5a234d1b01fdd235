format: 2
choices:
  model: timm
  data: folder
  optimizer: adamw
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 400
  least: 5
  most: 40
batch_size: 8
auto_batch_steps: 32
auto_batch_limit: 256
accumulate: 1
clip: null
ema: 0.0
model:
  _target_: model/timm
  start_from: null
  freeze: true
  body_lr_ratio: 0.005
  name: test_resnet.r160_in1k
  pretrained: true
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
output: /tmp/formats/photo_encoder/run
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
  _target_: data/folder
  limit: null
  val_size: 0.15
  folds: null
  fold: 0
  augment:
    crop: 0
    flip: false
    cutout: 0
    zoom: 0.0
    jitter: 0.0
    mixup: 0.0
    cutmix: 0.0
    grow: null
    grown_at: 0.5
  path: /tmp/formats/photo_encoder/data/photos
  val_path: null
  test_path: null
  target: null
  labels: null
  group: auto
  split_by: null
  encoding: null
  size: 32
  memory: 1.0
  root: /tmp/formats/cache
  test_size: 0.15
