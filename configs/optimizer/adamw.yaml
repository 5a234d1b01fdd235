# Adam with decoupled weight decay
_target_: trainer.engine.optimizers.adamw
lr: ${oc.select:tuned.adamw.lr,2e-3}
betas: [0.9, 0.999]
eps: 1e-8
weight_decay: ${oc.select:tuned.adamw.weight_decay,0.05}
