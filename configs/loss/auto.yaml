# The loss that suits the target
name: auto
label_smoothing: 0.0
class_weights: null # balanced, or a number for each class
weights: null # with several targets, a number for each
