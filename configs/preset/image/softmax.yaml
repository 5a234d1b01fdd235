# @package _global_
# A linear model can't follow a shape that moves, and has too few weights to need augmentation.
data:
  augment:
    crop: 0
    flip: false
