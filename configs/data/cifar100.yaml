# @package _global_
# 60,000 colour photos in 100 classes
defaults:
  - override /kind: image
  - override /model: resnet

data:
  _target_: trainer.data.builtin.public.PublicImages
  name: cifar100
  root: ${oc.env:TRAINER_DATA,null} # null is the cache folder
  augment:
    crop: 2
    flip: true

epochs: 30
loss:
  label_smoothing: 0.1
