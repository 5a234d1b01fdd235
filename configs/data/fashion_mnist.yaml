# @package _global_
# 70,000 images of clothes in 10 classes
defaults:
  - override /kind: image
  - override /model: lenet

data:
  _target_: trainer.data.builtin.public.PublicImages
  name: fashion_mnist
  root: ${oc.env:TRAINER_DATA,null} # null is the cache folder
  augment:
    crop: 1
    flip: true

epochs: 15
