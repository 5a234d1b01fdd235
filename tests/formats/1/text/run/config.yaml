choices:
  model: lstm
  data: text
  optimizer: muon
  scheduler: linear
  early_stopping: default
  loss: auto
epochs: 3
time_limit: null
auto_epochs:
  steps: 800
  least: 3
  most: 20
batch_size: auto
auto_batch_limit: 64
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
  bidirectional: true
  dropout: 0.5
  embedding: 4
  word_dropout: 0.15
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
output: /tmp/formats/text/run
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
  _target_: trainer.data.text.documents.Documents
  limit: 60
  val_size: 0.1
  folds: null
  fold: 0
  test_size: 0.1
  path: /tmp/formats/text/data/text.txt
  val_path: null
  test_path: null
  encoding: null
  sheet: null
  text: null
  target: null
  task: auto
  hashing: false
  vocabulary: 30000
  max_length: 400
