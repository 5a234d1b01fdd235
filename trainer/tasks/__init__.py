"""What is learned: the loss, metrics, decoding and figures for each kind of target."""
