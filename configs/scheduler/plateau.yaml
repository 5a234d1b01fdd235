# The rate drops when validation stops improving
_target_: trainer.engine.schedules.Plateau
warmup: 0 # below 1 a share of the run, else steps
patience: 2 # epochs without improvement that are borne
factor: 0.3
