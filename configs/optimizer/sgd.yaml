# Stochastic gradient descent with momentum
_target_: trainer.engine.optimizers.sgd
lr: ${oc.select:tuned.sgd.lr,0.05}
momentum: 0.9
nesterov: true
weight_decay: ${oc.select:tuned.sgd.weight_decay,5e-4}
