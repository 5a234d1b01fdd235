# @package _global_
# Himmelblau's function on a grid of 121 x 121 points
defaults:
  - override /model: mlp
  - override /kind: table

data:
  _target_: trainer.data.builtin.himmelblau.Himmelblau
  draw_at: [10, 1000, 1500, 3000] # epochs at which the fit is drawn
  val_size: 0.1
  test_size: 0.1
