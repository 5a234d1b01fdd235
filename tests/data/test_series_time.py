"""Which columns are a series' time, and which times a forecast is for."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from series import make_trend, read_future, read_series

from trainer.errors import UsageError

DAYS = pd.date_range("2023-01-01", periods=200)
YEARS = np.repeat(np.arange(2011, 2024), 12)
MONTHS = np.tile(np.arange(1, 13), 13)
YEAR_WEEKS = [100 * year + week for year in (2021, 2022, 2023) for week in range(1, 53)]
FRENCH_MONTHS = [
    "janvier",
    "février",
    "mars",
    "avril",
    "mai",
    "juin",
    "juillet",
    "août",
    "sept.",
    "oct.",
    "nov.",
    "déc.",
]
NO_SUNDAYS = pd.offsets.CustomBusinessDay(weekmask="1111110")


def get_next_time(training):
    return read_future(training).rows.iloc[0, -2]


@pytest.mark.parametrize(
    ("format_row", "frequency", "expected"),
    [
        (lambda day: {"month": f"{day:%b-%y}"}, "MS", "2024-11-01"),
        (lambda day: {"month": f"{day:%m/%Y}"}, "MS", "2024-11-01"),
        (lambda day: {"period": f"{day.year} Q{day.quarter}"}, "QS", "2041-07-01"),
        (lambda day: {"week": f"{day:%G-W%V}"}, "W-MON", "2018-06-04"),
        (lambda day: {"Date": (day - pd.Timestamp("1899-12-30")).days}, "D", "2016-10-09"),
        (lambda day: {"timestamp": int(day.timestamp())}, "h", "2016-07-05 04:00:00"),
        (lambda day: {"Date": f"{day:%Y-%m-%d}", "Time": f"{day:%H.%M.%S}"}, "h", "2016-07-05 04:00:00"),
        (lambda day: {"Date": f"{day:%Y-%m-%d}", "Time": f"{day:%I:%M %p}"}, "30min", "2016-07-03 02:00:00"),
        (lambda day: {"Date": f"{day:%Y-%m-%d}", "hour": day.hour}, "h", "2016-07-05 04:00:00"),
        (lambda day: {"päivä": f"{day:%Y-%m-%d}", "tunti": day.hour}, "h", "2016-07-05 04:00:00"),
        (lambda day: {"year": day.year, "month": f"{day:%B}"}, "MS", "2024-11-01"),
        (lambda day: {"年份": day.year, "季度": f"第{day.quarter}季度"}, "QS", "2041-07-01"),
        (
            lambda day: {"year": day.year, "month": day.month, "day": day.day, "hour": day.hour},
            "h",
            "2016-07-05 04:00:00",
        ),
        (lambda day: {"시점": day.year + day.month / 100}, "MS", "2024-11-01"),
        (lambda day: {"time": day}, "bh", "2016-07-19 13:00:00"),
        (lambda day: {"day": day}, NO_SUNDAYS, "2016-10-26"),
    ],
)
def test_a_series_written_newest_first_continues_at_its_next_time(format_row, frequency, expected):
    values = make_trend(100)
    days = pd.date_range("2016-07-01", periods=100, freq=frequency)
    training = read_series([format_row(day) | {"y": value} for day, value in zip(days, values, strict=True)][::-1])
    assert training.values.tolist() == values.tolist()
    assert get_next_time(training) == expected


@pytest.mark.parametrize("order", ["ascending", "descending", "shuffled"])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"week": YEAR_WEEKS}, "2024-01-01"),
        ({"viikko": YEAR_WEEKS}, "2024-01-01"),
        ({"kausi": 100 * YEARS + MONTHS}, "2024-01-01"),
        ({"week": np.arange(1, 157)}, "157"),
        ({"Woche Nr": np.arange(1, 157)}, "157"),
        ({"vuosi": np.arange(1868, 2024)}, "2024"),
        ({"Jahr": YEARS, "Monat": MONTHS}, "2024-01-01"),
        ({"order_month": MONTHS, "order_year": YEARS}, "2024-01-01"),
        ({"a": YEARS, "b": FRENCH_MONTHS * 13}, "2024-01-01"),
    ],
)
def test_row_order_changes_nothing_where_numbers_give_the_time(columns, expected, order):
    frame = pd.DataFrame(columns | {"y": make_trend(156)})
    orders = {"ascending": frame, "descending": frame[::-1], "shuffled": frame.sample(frac=1, random_state=0)}
    training = read_series(orders[order])
    assert training.values.tolist() == frame.y.tolist()
    assert training.spec.channels == ["y"]
    assert get_next_time(training) == expected


def test_an_unnamed_counter_that_runs_backwards_is_asked_about():
    frame = pd.DataFrame({"n": np.arange(1, 101), "y": make_trend(100)})
    assert read_series(frame).time_names == []
    with pytest.raises(UsageError, match=r"'n' is not in ascending order.*data\.date=n .*data\.ignore=n"):
        read_series(frame[::-1])
    assert read_series(frame[::-1], date="n").values.tolist() == frame.y.tolist()
    assert read_series(frame[::-1], ignore="n").values.tolist() == frame.y[::-1].tolist()


def test_a_year_with_an_unnamed_column_of_1_to_12_is_asked_about():
    frame = pd.DataFrame({"vuosi": YEARS, "kk": MONTHS, "y": make_trend(156)})[::-1]
    with pytest.raises(UsageError, match=r"'kk' may be the month.*data\.date=\[vuosi,kk\].*data\.id=kk"):
        read_series(frame)
    assert get_next_time(read_series(frame, date=["vuosi", "kk"])) == "2024-01-01"
    assert read_series(frame, id="kk").series_count == 12
    assert read_series(frame.rename(columns={"kk": "store"})).series_count == 12


@pytest.mark.parametrize(
    "columns", [{"period": [f"term {index}" for index in range(156)]}, {"month": MONTHS}, {"year": YEARS}]
)
def test_an_incomplete_time_that_runs_backwards_is_refused(columns):
    frame = pd.DataFrame(columns | {"y": make_trend(156)})
    assert read_series(frame).values.tolist() == frame.y.tolist()
    with pytest.raises(UsageError, match=rf"'{frame.columns[0]}' runs backwards.*data\.date"):
        read_series(frame[::-1])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("monthly_visitors", np.random.default_rng(0).choice(np.arange(20_000, 50_000), 120, replace=False)),
        ("lifetime_value", np.random.default_rng(1).choice(np.arange(20_000, 50_000), 120, replace=False)),
        ("lead_time", np.random.default_rng(0).random(120).round(6)),
        ("visitors", np.random.default_rng(0).integers(1990, 2020, 120)),
        ("revenue", np.random.default_rng(0).integers(202_301, 202_352, 120)),
        ("stock", 900 - 3 * np.arange(120)),
        ("hour", np.arange(120) % 24),
    ],
)
def test_a_quantity_that_resembles_a_time_is_an_input(name, values):
    training = read_series({name: values, "y": make_trend(120)})
    assert training.time_names == []
    assert training.steps.inputs["windows"][name].tolist() == values.tolist()
    assert get_next_time(training) == "121"


@pytest.mark.parametrize("names", [("updated", "date"), ("date", "sold"), ("a", "b")])
@pytest.mark.parametrize("max_delay", [3 * 86_400 // 4, 90 * 86_400])
def test_the_regular_one_of_two_date_columns_is_the_time(names, max_delay):
    delays = pd.to_timedelta(np.random.default_rng(0).integers(1, max_delay, 200), unit="s")
    training = read_series({names[0]: DAYS + delays, names[1]: DAYS, "y": make_trend(200)})
    assert training.time_names == [names[1]]
    assert get_next_time(training) == "2023-07-20"


def test_uneven_dates_yield_to_a_counter_only_if_they_contradict_it():
    delays = pd.to_timedelta(np.random.default_rng(0).integers(1, 90 * 86_400, 200), unit="s")
    frame = pd.DataFrame({"updated": DAYS + delays, "week": np.arange(200), "y": make_trend(200)})
    assert read_series(frame).time_names == ["week"]
    assert read_series(frame.assign(updated=np.sort(frame.updated))).time_names == ["updated"]


def test_two_date_columns_are_asked_about_only_if_their_orders_differ():
    frame = pd.DataFrame({"start": DAYS, "end": DAYS + pd.Timedelta(days=2), "y": make_trend(200)})
    assert read_series(frame).time_names == ["start"]
    assert read_series(frame.assign(start="01/02/2024")).time_names == ["end"]
    with pytest.raises(UsageError, match=r"data\.date=start or data\.date=end"):
        read_series(frame.assign(end=DAYS[::-1]))


def test_two_digit_years_lie_in_one_century():
    months = pd.date_range("1940-01-01", periods=120, freq="MS").strftime("%b-%y")
    training = read_series({"month": months, "y": make_trend(120)})
    assert training.values.tolist() == make_trend(120).tolist()
    assert get_next_time(training) == "1950-01-01"
    assert read_future(training, pd.read_csv("series.csv")[:40]).rows.month[0] == "1943-05-01"


def test_korean_short_dates_follow_the_declared_order():
    days = pd.date_range("2016-07-01", periods=200)
    frame = {"날짜": [f"{day:%y}. {day.month}. {day.day}." for day in days], "y": make_trend(200)}
    assert get_next_time(read_series(frame, date_order="ymd")) == "2017-01-17"
    with pytest.raises(UsageError, match=r"data\.date_order"):
        read_series(frame)


def test_date_and_time_columns_are_joined_and_a_sentinel_is_missing():
    times = pd.date_range("2004-03-10 18:00", periods=200, freq="h")
    cells = ["-200" if index % 50 == 2 else f"{1 + index % 7},5" for index in range(200)]
    lines = [f"{time:%d/%m/%Y;%H.%M.%S};{cell};;" for time, cell in zip(times, cells, strict=True)]
    Path("air.csv").write_text("\n".join(["Date;Time;y;;", *lines]), "utf-8")
    training = read_series("air.csv")
    np.testing.assert_array_equal(training.values[:4], [1.5, 2.5, np.nan, 4.5])
    assert training.spec.season == 24
    assert get_next_time(training) == "2004-03-19 02:00:00"


def test_closed_hours_and_days_are_skipped():
    hours = pd.date_range("2023-05-01", periods=24 * 30, freq="h")
    hours = hours[(hours.hour >= 9) & (hours.hour <= 17)]
    rows = read_future(read_series({"time": hours, "y": make_trend(len(hours))}, horizon=3)).rows
    assert rows.time.tolist() == [f"2023-05-31 {hour:02}:00:00" for hour in (9, 10, 11)]
    days = pd.date_range("2023-01-02", "2023-07-01", freq=NO_SUNDAYS)
    assert get_next_time(read_series({"date": days, "y": make_trend(len(days))})) == "2023-07-03"


@pytest.mark.parametrize("frequency", ["h", "15min", "D", "B", "W", "28D", "SMS", "BME", "MS", "ME", "QS", "YS"])
def test_a_forecast_keeps_the_frequency(frequency):
    times = pd.date_range("1950-01-01", periods=63, freq=frequency)
    rows = read_future(read_series({"time": times[:60], "y": make_trend(60)}, horizon=3)).rows
    assert pd.to_datetime(rows.time).tolist() == times[60:].tolist()
    assert set(rows.problem) == {""}


@pytest.mark.parametrize("is_in_training", [False, True])
@pytest.mark.parametrize(("frequency", "index", "expected"), [("D", 484, "2024-01-01"), ("MS", 725, "2024-01-01")])
def test_a_mistyped_year_is_named_and_left_out(frequency, index, expected, is_in_training):
    frame = pd.DataFrame({"date": pd.date_range(end="2023-12-31", periods=730, freq=frequency), "y": make_trend(730)})
    mistyped = frame.copy()
    mistyped.loc[index, "date"] += pd.DateOffset(years=2)
    training = read_series(mistyped if is_in_training else frame)
    row = read_future(training, mistyped.astype({"date": str})).rows.iloc[0]
    assert row.date == expected
    assert f"({mistyped.date[index]:%Y-%m-%d}) lies after a gap of" in row.problem
    assert (f"row {index + 2} " in training.notes) == is_in_training
    assert len(training.steps) == 730


def test_a_row_after_a_real_pause_is_kept_and_its_gap_is_named():
    days = DAYS.append(pd.DatetimeIndex(["2023-11-01"]))
    training = read_series({"date": days, "y": make_trend(201)})
    row = read_future(training).rows.iloc[0]
    assert row.date == "2023-11-02"
    assert row.problem == "row 202 (2023-11-01) lies after a gap of 104 steps"


def test_a_series_that_ends_just_after_a_weekend_has_no_problem():
    hours = pd.date_range("2023-01-02 09:00", periods=8 * 40 + 1, freq="bh")
    training = read_series({"time": hours, "y": make_trend(len(hours))})
    assert training.notes == ""
    assert read_future(training).rows.problem.tolist() == [""]


def test_a_total_is_left_out_but_a_dated_row_that_equals_a_sum_is_not():
    values = np.r_[np.ones(30), 30, np.arange(169) % 3]
    frame = pd.DataFrame({"date": DAYS.astype(str), "y": values})
    training = read_series(pd.concat([frame, pd.DataFrame({"date": ["Total"], "y": [values.sum()]})]))
    assert training.values.tolist() == values.tolist()
    assert "See row 202" in training.notes
