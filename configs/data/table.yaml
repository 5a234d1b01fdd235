# @package _global_
# Your own table: CSV, Excel, Parquet or JSON
defaults:
  - override /model: ensemble
  - override /kind: table

data:
  _target_: trainer.data.tabular.source.TableFile
  path: ???
  target: null # a column, or a list of them; without it, the columns are listed
  val_path: null
  test_path: null
  labels: null # what separates several labels in a target's cell, such as ";"
  task: auto # classification, regression
  group: auto # the group column, such as a patient's ID: each value's rows stay in one split; null is none
  split_by: null # a column of dates or numbers, whose latest rows are held out
  missing: auto # missing values, such as [-200,unknown]; auto detects sentinels such as 9999
  # Columns whose type you choose yourself.
  numbers: null
  categories: null
  dates: null
  texts: null # free text, for model=ensemble
  ignore: null
  # The file's dialect, where it does not show that itself.
  encoding: null
  sheet: null
  decimal: null # point, comma
  date_order: null # dmy, mdy, ymd
