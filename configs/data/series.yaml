# @package _global_
# Your own time series, in a table
defaults:
  - override /optimizer: adamw
  - override /model: mlp
  - override /kind: series

data:
  _target_: trainer.data.timeseries.source.SeriesFile
  path: ???
  target: null # a column, or a list of them; null is the only column of numbers
  horizon: 1 # steps that the model predicts
  id: auto # the column that tells several series apart, or a list of them; null is one series
  known: null # columns whose future is known, such as prices and holidays
  interval: 0.8 # the fraction of the true values between lower and upper
  season: auto # steps after which the pattern repeats; auto follows the dates
  window: auto # steps that the model sees; auto is several seasons
  date: null # the time column, or a list such as [year,month]; null infers it, or else takes the file's order
  ignore: null
  missing: auto # cells that mean a missing value, such as [-200,unknown]; auto detects sentinels such as 9999
  val_path: null
  test_path: null
  # The file's dialect, where it is ambiguous.
  encoding: null
  sheet: null
  decimal: null # point, comma
  date_order: null # dmy, mdy, ymd
