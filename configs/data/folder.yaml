# @package _global_
# Your own images: a folder for each class, or a table of file names and labels
defaults:
  - override /model: timm
  - override /kind: image

data:
  _target_: trainer.data.images.folder.PhotoFolder
  path: ???
  val_path: null
  test_path: null
  target: null # in a table, a column or a list of them
  task: auto # classification, regression
  ignore: null # columns of a table that are not inputs
  missing: auto # missing values, such as [-200,unknown]
  sheet: null
  labels: null # what separates several labels in its cells, such as ";"
  group: auto # the group column, such as a patient's ID: each value's rows stay in one split; null is none
  split_by: null # a column of dates or numbers, whose latest rows are held out
  encoding: null
  size: auto # a pretrained model's own; else 64, or the images' if all have one small size
  memory: 1.0 # gigabytes of decoded images that are held in memory; more stay on disk
  root: ${oc.env:TRAINER_DATA,null} # where they are cached
  val_size: 0.15
  test_size: 0.15
  augment:
    crop: 4
    flip: false # a mirror can turn one class into another, as with arrows and writing

epochs: 30
batch_size: auto
