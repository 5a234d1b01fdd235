# Every combination of the listed values
method: grid
prune: false
jobs: auto # trials at once; auto is one for each core of a CPU, one on a GPU, or more with a launcher
space: {} # more keys to sweep, in the command line's syntax
