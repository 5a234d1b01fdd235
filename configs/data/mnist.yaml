# @package _global_
# 70,000 handwritten digits
defaults:
  - override /kind: image
  - override /model: lenet

data:
  _target_: trainer.data.builtin.public.PublicImages
  name: mnist
  root: ${oc.env:TRAINER_DATA,null} # null is the cache folder
  augment:
    crop: 2
    flip: false

epochs: 10
