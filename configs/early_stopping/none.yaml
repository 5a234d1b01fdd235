# Keep the best weights, and run every epoch
monitor: auto
patience: null
min_delta: 0.0
tolerance: auto
