# @package _global_
# It starts slowly, so a short run needs more steps from the same images.
batch_size: 64
