"""Which columns tell series apart, and series of several frequencies in one file."""

import numpy as np
import pandas as pd
import pytest
from series import make_trend, read_future, read_series

from trainer.errors import UsageError

DAYS = pd.date_range("2022-01-01", periods=300)


@pytest.mark.parametrize(
    ("name", "times"),
    [("who", DAYS[:100].repeat(3)), ("store", DAYS), ("who", np.arange(100).repeat(3))],
    ids=["same dates", "own dates", "weeks"],
)
def test_several_series_are_not_taken_for_one(name, times):
    training = read_series({name: ["a", "b", "c"] * 100, "week": times, "y": np.arange(300) % 17})
    details = training.data.reading.details
    assert details["series"] == f"3 by {name}, of 100 steps"
    assert details["order"] == "week"
    assert read_future(training).rows[name].tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("top_product", np.random.default_rng(0).choice(["tea", "coffee", "juice"], 300)),
        ("store", np.random.default_rng(0).choice(["a", "b"], 300)),
        ("top_product", np.random.default_rng(0).choice(["tea", "coffee", "juice"], 30).repeat(10)),
        ("product", np.repeat(["old", "new"], 150)),
        ("jour_semaine", DAYS.day_name()),
        ("label", DAYS.day_name()),
        ("team", ["red", "blue"] * 150),
    ],
)
def test_a_category_does_not_cut_a_series_that_has_each_date_once(name, cells):
    training = read_series({"date": DAYS, name: cells, "y": make_trend(300)})
    assert training.id_names == []
    assert training.values.tolist() == make_trend(300).tolist()


def make_tanks(hours):
    generator = np.random.default_rng(0)
    frames = [
        pd.DataFrame(
            {"read_at": DAYS[:80] + pd.Timedelta(hours=hour), "tank": name, "y": generator.normal(level, 1, 80)}
        )
        for hour, name, level in zip(hours, ["cellar", "roof", "yard"], [20, 400, 9000], strict=True)
    ]
    return pd.concat(frames)


def test_series_that_are_each_read_at_their_own_hour_are_told_apart():
    rows = read_future(read_series(make_tanks([6, 7, 15]))).rows
    assert rows.tank.tolist() == ["cellar", "roof", "yard"]
    assert rows.read_at.tolist() == [f"2022-03-22 {hour:02}:00:00" for hour in (6, 7, 15)]


def test_values_that_take_turns_at_even_intervals_are_asked_about():
    frame = make_tanks([0, 8, 16])
    with pytest.raises(UsageError, match=r"data\.id=tank .*data\.id=null"):
        read_series(frame)
    assert read_series(frame, id="tank").series_count == 3
    assert read_series(frame, id=None).series_count == 1


@pytest.mark.parametrize("time_name", ["YYYY", "year", "vuosi", "x"])
@pytest.mark.parametrize("id_names", [["region", "product"], ["alue", "tuote"]])
def test_yearly_series_are_found_by_two_columns(time_name, id_names):
    keys = pd.MultiIndex.from_product([["north", "south", "west"], list("ABC"), range(1980, 2024)])
    frame = keys.to_frame(name=[*id_names, time_name], index=False).assign(y=make_trend(len(keys)))
    training = read_series(frame.sample(frac=1, random_state=0).sort_values(time_name, kind="stable"))
    assert training.id_names == id_names
    assert read_future(training).rows[time_name].tolist() == ["2024"] * 9


def test_numbered_series_are_found_beside_every_fifth_year():
    frame = pd.DataFrame({"a": np.tile([1, 2, 3], 50), "b": np.arange(1770, 2020, 5).repeat(3), "y": make_trend(150)})
    rows = read_future(read_series(frame[::-1])).rows
    assert rows[["a", "b"]].to_numpy().tolist() == [["3", "2020"], ["2", "2020"], ["1", "2020"]]


def test_without_a_time_only_named_blocks_are_series():
    frame = pd.DataFrame({"store": np.repeat(["a", "b", "c"], 100), "y": make_trend(300)})
    assert read_series(frame).series_count == 3
    assert read_series(frame.assign(store=np.random.default_rng(0).permutation(frame.store))).series_count == 1
    assert read_series(frame.rename(columns={"store": "phase"})).series_count == 1


def make_frequencies(**step_counts):
    frames = [
        pd.DataFrame({"date": pd.date_range(end="2023-12-01", periods=count, freq=name), "store": name})
        for name, count in step_counts.items()
    ]
    frame = pd.concat(frames)
    return frame.assign(y=make_trend(len(frame)))


@pytest.mark.parametrize("step_counts", [{"D": 300, "MS": 48}, {"D": 60, "MS": 200}, {"D": 100, "MS": 100}])
def test_each_series_is_forecast_at_its_own_frequency(step_counts):
    frame = make_frequencies(**step_counts)
    training = read_series(frame, horizon=2)
    rows = read_future(training).rows
    assert rows.date.tolist() == ["2023-12-02", "2023-12-03", "2024-01-01", "2024-02-01"]
    assert rows.problem.str.contains("its step is 1 (?:month|day), and the model").sum() == 2
    assert len(training.steps) == len(frame)
    assert read_future(training, frame[frame.store == "MS"]).rows.date.tolist() == ["2024-01-01", "2024-02-01"]


def test_a_series_with_many_missing_dates_keeps_the_common_frequency():
    frame = make_frequencies(D=300)
    sparse = frame[(np.random.default_rng(0).random(300) < 0.4) | (frame.date == "2023-12-01")].assign(store="sparse")
    rows = read_future(read_series(pd.concat([frame, sparse]))).rows
    assert rows.date.tolist() == ["2023-12-02"] * 2
