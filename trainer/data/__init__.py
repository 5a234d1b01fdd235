"""From files to splits, and from splits to batches."""
