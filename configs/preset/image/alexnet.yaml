# @package _global_
# Its steps are costly, so a short run needs more of them from the same images.
batch_size: 64
