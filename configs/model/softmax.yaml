# Softmax regression
_target_: trainer.models.linear.Softmax
