# A long rise to lr, then a cosine down
_target_: trainer.engine.schedules.OneCycle
warmup: 0.3 # below 1 a share of the run, else steps
start: 0.04 # the first rate, as a share of lr
final: 0.0
