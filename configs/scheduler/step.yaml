# The rate drops at regular intervals
_target_: trainer.engine.schedules.Step
warmup: 0.05 # below 1 a share of the run, else steps
step_size: auto # epochs between drops; auto is a third of the run
gamma: 0.1
