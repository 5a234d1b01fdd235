# Orthogonalised updates for hidden matrices and convolutions, AdamW or SGD for the rest
_target_: trainer.engine.optimizers.muon
lr: ${oc.select:tuned.muon.lr,0.03}
momentum: ${oc.select:tuned.muon.momentum,0.9}
weight_decay: ${oc.select:tuned.muon.weight_decay,0.05}
rest: adamw # adamw, sgd
rest_lr_ratio: ${oc.select:tuned.muon.rest_lr_ratio,0.33} # the rate of the rest, as a multiple of lr
