# Later entries win, and may choose the option of an earlier group: the data names its model, the model its
# optimizer. The command line wins over them all.
defaults:
  - _self_
  - optimizer: adamw
  - scheduler: linear
  - early_stopping: default
  - loss: auto
  - search: grid
  - model: lenet
  - kind: any # what data of one kind shares
  - data: fashion_sample
  - optional preset: ${kind}/${model} # what one model needs on one kind of data
  - optional recipe: ${data}/${model} # tuned as a whole, so it is off once the user selects an optimizer or scheduler
  - experiment: null

epochs: 15
time_limit: null # such as 5m: the schedule is fitted to the clock
auto_epochs: # epochs=auto is enough for about this many steps, within these bounds
  steps: 2000
  least: 10
  most: 60
batch_size: 128 # over all processes
auto_batch_steps: 32 # batch_size=auto gives an epoch about this many steps
auto_batch_limit: 256 # and is at most this
accumulate: 1 # batches per step
clip: null # largest gradient norm
ema: 0.0 # above 0, such as 0.99: validate and keep a moving average of the weights, with this decay
recompute_batch_norm: true # before scoring and saving weights that the running statistics don't fit
model: # what all models share
  start_from: null # one of your runs, whose weights this one starts from, with a new head
  freeze: false # train the head alone
  body_lr_ratio: 0.1 # the rate of a body that was already trained, as a multiple of lr
data: # what all data shares
  limit: null # at most this many examples in each split
  val_size: 0.1 # fraction of the examples held out for validation; 0 trains on them too, and keeps the last weights
  folds: null # cross-validation: validate on one of this many folds instead
  fold: 0
tuned: {} # a model's, preset's or recipe's defaults for each optimizer, which the files in optimizer/ read
penalty:
  l1: 0.0
  l2: 0.0
seed: 0
device: auto # auto, cpu, cuda, cuda:N, mps
precision: auto # auto, fp32, tf32, bf16, fp16
compile: false
graph: auto # capture each step as a CUDA graph; auto does for the built-in models
figures: auto # auto draws them for a run, but not for the trials of a sweep
histograms: false # of weights and gradients, in TensorBoard
output: null # the run's folder; null is outputs/<time>_<model>_<data>
