# Squared up to delta, absolute beyond
name: huber
delta: 1.0 # in standard deviations of the target
weights: null # with several targets, a number for each
