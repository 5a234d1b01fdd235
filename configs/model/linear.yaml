# Linear regression
_target_: trainer.models.linear.Linear
