# Fully connected layers
_target_: trainer.models.mlp.MLP
depth: 2 # hidden layers
width: 256 # or a list with each layer's width
activation: relu
dropout: 0.1
batch_norm: false
bins: auto # ramps for each number of a table; auto grows with the rows
