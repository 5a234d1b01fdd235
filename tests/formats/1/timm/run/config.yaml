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
  steps: 2000
  least: 10
  most: 60
batch_size: 8
auto_batch_limit: 256
accumulate: 1
clip: null
model:
  _target_: trainer.models.pretrained.Timm
  start_from: null
  freeze: true
  body_lr_ratio: 0.1
  name: test_resnet.r160_in1k
  pretrained: /tmp/formats/timm/weights.pth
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
output: /tmp/formats/timm/run
optimizer:
  _target_: trainer.engine.optimizers.adamw
  lr: 0.005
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
  path: /tmp/formats/timm/data/photos
  val_path: null
  test_path: null
  target: null
  encoding: null
  size: 32
  memory: 1.0
  root: /tmp/formats/cache
  test_size: 0.15
