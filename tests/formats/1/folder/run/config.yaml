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
auto_batch_limit: 256
accumulate: 1
clip: null
model:
  _target_: trainer.models.airnet.AirNet
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  widths:
  - 4
  - 4
  convolutions: 2
  activation: gelu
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
output: /tmp/formats/folder/run
optimizer:
  _target_: trainer.engine.optimizers.muon
  lr: 0.03
  momentum: 0.9
  weight_decay: 0.05
  rest: adamw
  rest_lr_ratio: 0.33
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
  _target_: trainer.data.photos.folder.PhotoFolder
  limit: null
  val_size: 0.15
  folds: null
  fold: 0
  augment:
    crop: 4
    flip: true
    cutout: 0
    grow: null
  path: /tmp/formats/folder/data/photos
  val_path: null
  test_path: null
  target: null
  encoding: null
  size: 16
  memory: 1.0
  root: /tmp/formats/cache
  test_size: 0.15
