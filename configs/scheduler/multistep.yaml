# The rate drops at the milestones
_target_: trainer.engine.schedules.MultiStep
warmup: 0.05 # below 1 a share of the run, else steps
milestones: [0.5, 0.75] # below 1 a share of the run, else epochs
gamma: 0.1
