# Adam; its weight decay is added to the gradient
_target_: trainer.engine.optimizers.adam
lr: ${oc.select:tuned.adam.lr,2e-3}
betas: [0.9, 0.999]
eps: 1e-8
weight_decay: ${oc.select:tuned.adam.weight_decay,0.0}
