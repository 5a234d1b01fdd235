# Absolute error, which outliers sway less
name: l1
weights: null # with several targets, a number for each
