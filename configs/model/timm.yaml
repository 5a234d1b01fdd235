# A pretrained image model from timm
_target_: trainer.models.probes.Timm
name: vit_small_patch14_dinov2.lvd142m
pretrained: true # or false, or a file of weights
members: 1 # heads, each of which holds out its own fold; for a frozen body
