# A straight line down to the end
_target_: trainer.engine.schedules.Linear
warmup: 0.05 # below 1 a share of the run, else steps
final: 0.0 # the last rate, as a share of lr
