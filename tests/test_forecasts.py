"""What a forecast promises: from the command to its rows, its intervals and its figure."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import (
    assembled,
    assert_same_run,
    assert_same_weights,
    in_process,
    loaded,
    needs_onnx,
    resumed,
    stopped_after,
    trained,
)

import trainer
from trainer.errors import UsageError

SALES = "data=series", "data.path=sales.csv", "data.target=units", "data.horizon=7"
WEEK = np.array([1.0, 0.9, 1.0, 1.1, 1.3, 1.6, 0.7])
SIZES = {"北": 0.02, "=south": 300.0, "007": 4e6}


def stores(days=210, noise=0.03):
    """Three stores of very different sizes. A sale, on days drawn at random, lifts the units by half."""
    random, dates, parts = np.random.RandomState(0), pd.date_range("2024-01-01", periods=days), []
    for name, size in SIZES.items():
        sale = random.rand(days) < 0.2
        units = size * WEEK[dates.day_of_week] * np.where(sale, 1.5, 1) * np.exp(noise * random.randn(days))
        own = {"store": name, "day": dates.strftime("%Y-%m-%d"), "sale": np.where(sale, "yes", ""), "units": units}
        parts.append(pd.DataFrame(own))
    return pd.concat(parts, ignore_index=True).sort_values("day", kind="stable")


def write(frame):
    frame.to_csv("sales.csv", index=False)


def test_one_model_forecasts_series_of_any_size_from_what_is_known_ahead():
    frame = stores()
    future = frame.day > "2024-07-21"
    write(frame[~future])
    said = in_process("train", *SALES, "data.known=sale", "output=run")
    assert "3 by store" in said.stderr and "7 steps (a week)" in said.stderr and "Training again" in said.stderr
    model = trainer.load("run")
    assert model.summary["test"]["mase"] < 0.3 * model.summary["baseline"]["mase"]
    rows = model.predict(frame.assign(units=frame.units.mask(future)))
    assert list(rows) == ["store", "day", "prediction", "lower", "upper", "problem"] and set(rows.problem) == {""}
    assert rows.store.tolist() == np.repeat(list(SIZES), 7).tolist()
    both = rows.merge(frame[future])
    assert len(both) == 21 and (both.prediction / both.units).between(0.85, 1.15).all()
    assert ((both.lower < both.prediction) & (both.prediction < both.upper)).all()
    assert model.predict(frame[~future].drop(columns="sale")).problem.str.contains("not given for 7").all()

    in_process("trainer", "predict", "run", "sales.csv", "--plot", "future.png")
    assert Path("future.png").stat().st_size > 10_000 and Path("run/forecast.png").exists()


def test_no_value_after_an_origin_changes_its_forecast_or_the_backtests_model():
    frame, runs, forecasts = stores(), [], []
    for factor in (1, -50):
        late = frame.day >= "2024-06-27"  # the test split
        write(
            frame.assign(
                units=frame.units.mask(late, factor * frame.units), other=np.where(late, factor, frame.index % 5)
            )
        )
        runs.append(trained(*SALES, "model=lstm", "model.hidden=4", "epochs=2"))
        parts = assembled(*SALES)
        first = parts.data.test.origins[
            parts.data.test.columns.names[parts.data.test.origins] == np.datetime64("2024-06-27")
        ]
        forecasts.append(parts.loop.learner.model.eval()(*parts.data.test.take(first).inputs))
    assert len(forecasts[0]) == 3 and torch.equal(*forecasts)
    assert_same_weights(*(run.checkpoint("best")["model"] for run in runs))
    assert runs[0].summary()["val"] == runs[1].summary()["val"]


def test_the_forecaster_learns_from_the_latest_steps_and_is_never_the_one_that_is_scored():
    frame = stores()
    late = frame.day > "2024-06-01"  # sales begin only after the training split
    write(
        frame.assign(
            sale=frame.sale.where(late, ""), units=frame.units.mask(~late & (frame.sale == "yes"), frame.units / 1.5)
        )
    )
    run = trained(*SALES, "data.known=sale", "early_stopping.monitor=loss")
    effects = [weights["covariates.effects"].abs().max() for weights in (run.best_weights(), run.final_weights())]
    assert effects[0] == 0 and effects[1] > 0.01
    model = trainer.load(run.path)
    assert model.evaluate() == run.summary()["test"]
    with pytest.warns(UserWarning, match="test split on"):
        assert model.evaluate("sales.csv") == pytest.approx(run.summary()["test"])


def test_mase_and_the_baseline_are_the_textbooks():
    frame = stores().query("store == '=south'")
    write(frame)
    summary, values = trained(*SALES, "epochs=1").summary(), frame.units.to_numpy()
    changes = np.abs(values[7:] - values[:-7])
    errors = [changes[origin - 7 : origin].mean() / changes[: origin - 7].mean() for origin in range(178, 204)]
    assert summary["baseline"]["mase"] == pytest.approx(np.mean(errors), rel=1e-4)


@pytest.mark.parametrize("interval", [0.5, 0.9])
def test_intervals_hold_their_share_of_later_values(interval):
    random = np.random.RandomState(0)
    values = 100 + random.randn(150, 67).cumsum(1)
    frame = pd.DataFrame({"id": np.repeat(range(150), 67), "week": np.tile(range(67), 150), "units": values.ravel()})
    write(frame[frame.week < 60])
    rows = trainer.load(trained(*SALES, f"data.interval={interval}", "epochs=3").path).predict("sales.csv")
    assert pd.Series(values[:, 60:].ravel()).between(rows.lower, rows.upper).mean() == pytest.approx(interval, abs=0.07)


def test_a_short_or_new_series_gets_a_forecast_or_a_reason():
    write(frame := stores())
    model = trainer.load(trained(*SALES, "epochs=1").path)
    new = pd.DataFrame(
        {"store": ["new", "new", "empty"], "day": ["2024-07-27", "2024-07-28", "2024-07-28"], "units": [9, 11, None]}
    )
    rows = model.predict(pd.concat([frame, new])).groupby("store")
    assert (
        rows.get_group("new").prediction.between(8, 14).all()
        and "only 2 steps" in rows.get_group("new").problem.iloc[0]
    )
    assert (rows.get_group("new").upper > 1.1 * rows.get_group("new").lower).all()
    assert (
        rows.get_group("empty").prediction.isna().all()
        and "no recent values" in rows.get_group("empty").problem.iloc[0]
    )
    alone = model.predict(frame.query("store == '007'").drop(columns="store"))
    np.testing.assert_allclose(alone.prediction, rows.get_group("007").prediction, rtol=1e-5)


def test_a_store_gets_no_forecast_for_the_day_on_which_it_alone_is_closed():
    frame = stores()
    write(frame[(frame.store != "007") | (pd.to_datetime(frame.day).dt.day_of_week != 6)])
    with pytest.warns(UserWarning, match="In '007': Missing dates"):
        rows = trainer.load(trained(*SALES, "epochs=1").path).predict("sales.csv")
    assert rows.groupby("store").size().to_dict() == {"007": 6, "=south": 7, "北": 7}
    assert 6 not in set(pd.to_datetime(rows.query("store == '007'").day).dt.day_of_week)


def test_a_series_that_is_never_negative_stays_so_beside_one_that_is():
    steps = np.arange(100)
    write(
        pd.DataFrame(
            {
                "item": np.repeat(["stock", "profit"], 100),
                "t": np.tile(steps, 2),
                "units": np.r_[100 - steps, 50 - steps],
            }
        )
    )
    rows = trainer.load(trained(*SALES, "epochs=2").path).predict("sales.csv").groupby("item")
    assert rows.lower.min()["stock"] == rows.prediction.min()["stock"] == 0 and rows.prediction.max()["profit"] < -45


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (pd.date_range("2024-03-01", periods=200, freq="h", tz="Asia/Seoul"), "2024-03-09 08:00:00+09:00"),
        (pd.date_range("2024-02-01", periods=60, freq="D", tz="America/New_York"), "2024-04-01 00:00:00-04:00"),
        (pd.date_range("2019-12-31", periods=50, freq="ME"), "2024-02-29"),
    ],
)
def test_a_forecast_is_in_the_files_own_zone_and_calendar(times, expected):
    write(pd.DataFrame({"time": times, "units": np.arange(len(times)) % 5}))
    assert trainer.load(trained(*SALES, "epochs=1").path).predict("sales.csv").time[0] == expected


@pytest.mark.parametrize(
    ("every", "season"),
    [
        ("15min", 96),
        ("min", 60),
        ("h", 24),
        ("3h", 8),
        ("bh", 8),
        ("D", 7),
        ("B", 5),
        ("W", 52),
        ("ME", 12),
        ("QS", 4),
        ("3D", 1),
        ("28D", 13),
        ("SMS", 24),
    ],
)
def test_the_season_comes_from_the_dates(every, season):
    write(pd.DataFrame({"time": pd.date_range("2001-01-01", periods=300, freq=every), "units": np.arange(300) % 11}))
    schema = loaded(*SALES).schema
    assert schema.targets[0].season == season and schema.input.window % season == 0


def test_series_are_found_by_two_columns_and_cut_at_the_same_date():
    frame = pd.concat([stores().assign(item=item) for item in "ab"])
    write(frame[(frame.item == "a") | (frame.day < "2024-06-10")])
    data = loaded(*SALES)
    assert data.reading.table_spec.get_names("id") == ["store", "item"]
    ends = [
        (split.columns.names[split.origins].min(), split.columns.names.max())
        for split in (data.train, data.val, data.test)
    ]
    assert ends[0][1] < ends[1][0] and ends[1][1] < ends[2][0]
    with pytest.raises(UsageError, match=r"data\.id"):
        loaded(*SALES, "data.id=store")


@pytest.mark.parametrize(
    ("trained_on", "given"),
    [(("TRUE", "FALSE"), ("True", "0")), (("20%", ""), ("20%", "")), (("Sale", ""), ("SALE", "no"))],
)
def test_a_known_column_means_the_same_however_it_is_spelled(trained_on, given):
    frame = stores().query("store == '=south'")
    on_sale, future = frame.sale == "yes", frame.day > "2024-07-21"
    write(frame.assign(sale=np.where(on_sale, *trained_on))[~future])
    model = trainer.load(trained(*SALES, "data.known=sale", "epochs=1").path)
    rows = model.predict(frame.assign(sale=np.where(on_sale, *given), units=frame.units.mask(future)))
    assert on_sale[future].any() and np.allclose(rows.prediction, frame.units[future], rtol=0.15)


def test_one_launch_does_not_swamp_the_other_series():
    frame = stores()
    launch = frame.query("store == '007'").assign(store="new", units=[1] + [0] * 159 + [500] * 50)
    write(pd.concat([frame, launch]))
    assert trained(*SALES, "epochs=1").summary()["val"]["mase"] < 3


@pytest.mark.parametrize("fault", ["a long gap", "an odd time", "a stray Saturday"])
def test_one_fault_in_the_dates_costs_no_season(fault):
    days = pd.Series(pd.bdate_range("2023-01-02", periods=300))
    if fault == "a long gap":
        days = days.drop(range(205, 255))
    elif fault == "an odd time":
        days[3] += pd.Timedelta(hours=9)
    else:
        days[300] = pd.Timestamp("2024-02-10")
    write(pd.DataFrame({"day": days, "units": 10 + 10 * days.dt.day_of_week}).drop(290))
    run = trained(*SALES, "epochs=1")
    with pytest.warns(UserWarning):
        assert np.allclose(
            trainer.load(run.path).predict("sales.csv").prediction, [10, 20, 30, 40, 50, 10, 20], rtol=0.1
        )


def test_a_series_that_has_ended_is_neither_scored_on_its_training_steps_nor_forecast_in_silence():
    frame = stores()
    write(frame[(frame.store != "007") | (frame.day < "2024-04-01")])
    model = trainer.load(trained(*SALES, "epochs=1").path)
    with pytest.warns(UserWarning, match="test split on"):
        assert model.evaluate("sales.csv") == pytest.approx(model.summary["test"])
    assert set(model.predict("sales.csv").problem) == {"", "its history ends 119 steps before that of other series"}


def test_a_column_for_each_month_and_overlapping_files_are_refused():
    write(stores())
    stores()[-60:].to_csv("test.csv", index=False)
    with pytest.raises(UsageError, match="no overlap"):
        loaded(*SALES, "data.test_path=test.csv")
    write(pd.DataFrame(np.random.rand(40, 12), columns=[f"2024-{month:02}" for month in range(1, 13)]))
    with pytest.raises(UsageError, match="unpivot"):
        loaded("data=series", "data.path=sales.csv", "data.target=2024-12")


def test_a_run_that_started_from_another_finishes_without_it():
    write(stores())
    trained(*SALES, "epochs=1", "output=first")
    with stopped_after(3):
        trained(*SALES, "epochs=1", "model.start_from=first", "output=run")
    shutil.rmtree("first")
    assert resumed("run").final_weights()


def test_a_meter_far_from_zero_keeps_its_small_changes():
    write(pd.DataFrame({"units": 123_456_789 + np.arange(100) / 2}))
    rows = trainer.load(trained(*SALES).path).predict("sales.csv")
    np.testing.assert_allclose(rows.prediction, 123_456_789 + np.arange(100, 107) / 2, rtol=0, atol=0.6)


@pytest.mark.parametrize("steps", [5, 20])
def test_resuming_is_exact_in_the_backtest_and_in_the_last_training(steps):
    write(stores())
    short = *SALES, "epochs=1", "batch_size=26"
    with stopped_after(steps):
        trained(*short, "output=run")
    assert Path("run/refit.pt").exists() == (steps == 20)
    run, whole = resumed("run"), trained(*short)
    assert_same_run(run, whole)
    assert_same_weights(run.final_weights(), whole.final_weights())
    assert not Path("run/refit.pt").exists()


@needs_onnx
def test_an_export_takes_the_known_future_and_gives_the_bounds():
    import onnxruntime

    write(frame := stores().query("store == '=south'").assign(price=lambda rows: 5 + rows.index % 3))
    model = trainer.load(trained(*SALES, "data.known=price", "data.window=14", "epochs=2").path)
    model.export("model.onnx", int8=True)
    model.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    assert session.get_modelmeta().custom_metadata_map["columns"] == '["units", "price", "price ahead"]'
    window = frame.assign(ahead=frame.price.shift(-7))[["units", "price", "ahead"]].to_numpy()[None, -21:-7]
    rows = model.predict(frame.assign(units=frame.units.mask(frame.day > "2024-07-21")))
    names = ["prediction", "lower", "upper"]
    np.testing.assert_allclose(np.concatenate(session.run(names, {"windows": window})), rows[names].T, rtol=1e-4)


@pytest.mark.parametrize("name", ["lead_time", "opening_hours", "overtime"])
def test_a_duration_is_not_taken_for_the_time_of_day(name):
    frame = stores()
    write(frame.assign(**{name: np.random.RandomState(0).randint(1, 12, len(frame))}))
    data = loaded(*SALES)
    assert data.reading.table_spec.get_names("time") == ["day"] and name in data.schema.input.names


def test_a_column_cannot_be_both_known_and_ignored():
    write(stores())
    with pytest.raises(UsageError, match="'sale' can be only one of"):
        loaded(*SALES, "data.known=sale", "data.ignore=sale")
