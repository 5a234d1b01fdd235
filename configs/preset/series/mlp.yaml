# @package _global_
# It only corrects a classical forecast, and a larger network would memorise a series' noise.
model:
  depth: 1
  width: 128
  dropout: 0.4
  activation: silu
