# Steps divided by the size of all gradients so far
_target_: trainer.engine.optimizers.adagrad
lr: ${oc.select:tuned.adagrad.lr,0.02}
eps: 1e-10
weight_decay: ${oc.select:tuned.adagrad.weight_decay,0.0}
