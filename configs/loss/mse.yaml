# Squared error, for numbers
name: mse
weights: null # with several targets, a number for each
