# Each point chosen from the results so far
method: tpe
trials: 20
seed: 0 # of the search; a trial's is the top-level seed
prune: true
jobs: auto # trials at once; auto is 1, or 4 with a launcher
space: {} # more keys to sweep, in the command line's syntax
