# @package _global_
# What all images share.
data:
  augment:
    crop: 0 # largest shift, in pixels
    flip: false
    cutout: 0 # side of the blanked square, in pixels
    zoom: 0.0 # random resized crops: the largest share of the area that is cut away, such as 0.6
    jitter: 0.0 # largest change of brightness, contrast and saturation, such as 0.3
    mixup: 0.0 # blends pairs of images and their labels; its alpha, such as 0.2
    cutmix: 0.0 # pastes a part of one image into another; its alpha, such as 1
    grow: null # the share of their size at which images begin, such as 0.6
    grown_at: 0.5 # the share of the run after which they have all of it
