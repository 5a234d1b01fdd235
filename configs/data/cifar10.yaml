# @package _global_
# 60,000 colour photos in 10 classes
defaults:
  - override /kind: image
  - override /model: resnet

data:
  _target_: trainer.data.builtin.public.PublicImages
  name: cifar10
  root: ${oc.env:TRAINER_DATA,null} # null is the cache folder
  val_size: 0.02 # 1,000 images
  augment:
    crop: 2
    flip: true

epochs: 14
loss:
  label_smoothing: 0.1
