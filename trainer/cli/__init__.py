"""The two commands, `train` and `trainer`, with a file per verb."""
