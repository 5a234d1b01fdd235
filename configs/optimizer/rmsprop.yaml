# Steps divided by a running mean of the gradient's size
_target_: trainer.engine.optimizers.rmsprop
lr: ${oc.select:tuned.rmsprop.lr,1e-3}
alpha: 0.99
momentum: 0.0
eps: 1e-8
weight_decay: ${oc.select:tuned.rmsprop.weight_decay,0.0}
