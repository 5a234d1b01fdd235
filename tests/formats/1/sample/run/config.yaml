choices:
  model: mlp
  data: fashion_sample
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
batch_size: 32
auto_batch_limit: 256
accumulate: 1
clip: null
model:
  _target_: trainer.models.mlp.MLP
  start_from: null
  freeze: false
  body_lr_ratio: 0.1
  depth: 2
  width: 4
  activation: relu
  dropout: 0.1
  batch_norm: true
  bins: auto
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
output: /tmp/formats/sample/run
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
  _target_: trainer.data.sample.FashionSample
  limit: 64
  val_size: 0.1
  folds: null
  fold: 0
  augment:
    crop: 1
    flip: true
    cutout: 0
    grow: null
