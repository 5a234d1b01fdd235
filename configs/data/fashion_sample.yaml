# @package _global_
# 6,000 images of Fashion-MNIST, no download
defaults:
  - override /kind: image
  - override /model: lenet

data:
  _target_: trainer.data.builtin.public.FashionSample
  augment:
    crop: 1
    flip: true

epochs: 10
