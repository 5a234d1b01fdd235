# One rate throughout
_target_: trainer.engine.schedules.Constant
warmup: 0 # below 1 a share of the run, else steps
