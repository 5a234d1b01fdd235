"""Time series: calendars, windows and backtests."""
