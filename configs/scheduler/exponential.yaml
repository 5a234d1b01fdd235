# The rate shrinks by a factor each epoch
_target_: trainer.engine.schedules.Exponential
warmup: 0.05 # below 1 a share of the run, else steps
gamma: auto # auto reaches a hundredth at the end
