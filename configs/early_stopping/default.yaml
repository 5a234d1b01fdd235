# Keep the best weights, and stop when they no longer improve
monitor: auto # auto is accuracy for classes
patience: auto # auto is 10 epochs, but lets a schedule that anneals reach its end
min_delta: 0.0
tolerance: auto # auto keeps the last epoch, unless an earlier one is better by more than a standard error
