"""What a run shows beyond its curves: scores with their intervals, a verdict, and figures."""
