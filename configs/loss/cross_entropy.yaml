# For classes
name: cross_entropy
label_smoothing: 0.0
