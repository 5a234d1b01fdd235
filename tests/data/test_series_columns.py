"""A series' known columns, its column names, its header and its saved specs."""

import json
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from kinds import job
from series import make_trend, read_future, read_series
from support import resumed, trained

import trainer
from trainer.data.timeseries.spec import SeriesSpec
from trainer.errors import UsageError
from trainer.run.folder import FORMAT
from trainer.tasks.forecasting import forecast_figure

DAYS = pd.date_range("2023-01-01", periods=103).strftime("%Y-%m-%d")
NAMES = ["prediction", "lower", "upper", "problem", "date", "step", "file", "price ahead", "zones", "windows", "rows"]


def make_promotions(store_count=1):
    frame = pd.DataFrame({"day": DAYS, "price": np.arange(103) % 4 + 1.0, "y": make_trend(103)})
    frame.loc[100:, "y"] = np.nan
    if store_count == 1:
        return frame
    return pd.concat([frame.assign(store=f"s{index}") for index in range(store_count)])


@pytest.mark.parametrize("store_count", [1, 2])
@pytest.mark.parametrize("form", ["empty target", "no target", "no ID", "all dates", "given first"])
def test_a_second_file_gives_the_known_future(form, store_count):
    frame = make_promotions(store_count)
    training = read_series(frame.dropna(), known="price", horizon=3)
    future = {
        "no target": frame[frame.y.isna()].drop(columns="y"),
        "no ID": frame[["day", "price"]][-3:],
        "all dates": frame.drop(columns="y"),
    }.get(form, frame[frame.y.isna()])
    future.to_csv("future.csv", index=False)
    files = ["future.csv", "series.csv"] if form == "given first" else ["series.csv", "future.csv"]
    actual = read_future(training, *files)
    expected = read_future(training, frame)
    pd.testing.assert_frame_equal(actual.rows, expected.rows)
    np.testing.assert_array_equal(actual.inputs, expected.inputs)
    assert actual.rows.problem.tolist() == [""] * 3 * store_count


def test_two_histories_are_not_joined():
    frame = make_promotions()
    training = read_series(frame.dropna(), known="price")
    frame[:50].to_csv("early.csv", index=False)
    rows = read_future(training, "series.csv", "early.csv").rows
    assert rows[["file", "day"]].to_numpy().tolist() == [["series.csv", DAYS[100]], ["early.csv", DAYS[50]]]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("column", ["store", "day", "other", "y"])
def test_a_column_may_have_any_name(column, name):
    frame = make_promotions(2).assign(other=np.arange(206) % 9 + 0.5)
    expected = read_future(read_series(frame, known="price", horizon=3))
    actual = read_future(
        read_series(frame.rename(columns={column: name}), name if column == "y" else "y", known="price", horizon=3)
    )
    np.testing.assert_array_equal(actual.inputs, expected.inputs)
    assert actual.rows.to_numpy().tolist() == expected.rows.to_numpy().tolist()
    assert not {"prediction", "lower", "upper", "file"} & set(actual.rows)


@pytest.mark.parametrize(
    ("name", "times"), [("step", {}), ("date", {"year": np.arange(100) // 12 + 2000, "month": np.arange(100) % 12 + 1})]
)
def test_an_id_keeps_its_values_beside_a_generated_time_column(name, times):
    frame = pd.concat([pd.DataFrame(times | {name: store, "y": make_trend(100)}) for store in "ab"])
    rows = read_future(read_series(frame, id=name)).rows
    assert list(rows) == [f"input {name}", name, "problem"]
    assert rows[f"input {name}"].tolist() == ["a", "b"]


def test_the_header_shows_types_roles_and_settings():
    frame = make_promotions(2).assign(note="x", wait=[f"0:{index % 60:02}:10" for index in range(206)])
    header = read_series(frame, known="price").data.describe("series")
    assert {label: header[label] for label in ("target", "numbers", "durations", "known", "order", "times")} == {
        "target": "y",
        "numbers": "y",
        "durations": "wait",
        "known": "price (number)",
        "order": "day",
        "times": "dates, 1 day apart",
    }
    assert header["left out"] == "note (not numbers; data.id or data.known uses it)"
    assert "data.date" in header["roles"]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_typed_formats_give_the_same_dataset(suffix):
    frame = make_promotions(2)
    expected = read_series(frame, known="price").data.fingerprint
    frame["day"] = pd.to_datetime(frame.day)
    (frame.to_parquet if suffix == "parquet" else frame.to_excel)(f"series.{suffix}", index=False)
    assert read_series(f"series.{suffix}", known="price").data.fingerprint == expected


def test_an_empty_target_is_refused():
    with pytest.raises(UsageError, match="'y' is empty in all rows"):
        read_series(make_promotions().assign(y=np.nan))


@pytest.mark.parametrize("horizon", [1, 60])
def test_the_forecast_figure_covers_the_test_split(horizon):
    data = read_series({"y": make_trend(700)}, horizon=horizon).data
    origins = data.test.origins.numpy()
    bands = {"prediction": np.ones((len(origins), horizon))}
    _, content, *_ = forecast_figure(data.schema.targets[0], data.test.columns, origins, bands)
    (panel,) = content["panels"]
    assert panel["times"][np.isfinite(panel["bands"][0])].tolist() == list(range(596, 701))


def test_a_spec_survives_json():
    spec = read_series(make_promotions(2).assign(event=["fair", ""] * 103), known=["event", "price"]).spec
    assert SeriesSpec.from_json(json.loads(json.dumps(spec.to_json()))) == spec
    assert spec.known_channels == ["price", "event=fair"]


def test_a_runs_own_data_is_read_again_without_inference():
    run = trained(*job("series")[0], "epochs=1")
    inference = ["infer_series_specs", "fit_calendars", "find_isolated_rows", "infer_lengths", "split_by_time"]
    failure = mock.Mock(side_effect=AssertionError("inferred twice"))
    with mock.patch.multiple("trainer.data.timeseries.source", **dict.fromkeys(inference, failure)):
        assert trainer.load(run.path).evaluate() == run.summary()["test"]


@pytest.mark.filterwarnings("ignore:run was interrupted")
def test_the_rules_of_format_1_outlast_a_resume():
    shutil.copytree(Path(__file__).parents[1] / "formats/1/series", ".", dirs_exist_ok=True)
    assert resumed("run", "data.path=data/sales.csv").summary()["status"] == "finished"
    assert json.loads(Path("run/schema.json").read_bytes())["format"] == FORMAT
    frame = pd.read_csv("data/sales.csv")
    with pytest.warns(UserWarning, match="unevenly spaced"):  # today's rules would fill in the missing fifth
        rows = trainer.load("run").predict(frame[frame.index % 5 != 2])
    assert rows.day.tolist() == ["2024-07-19", "2024-07-20", "2024-07-21"]


def test_a_history_is_continued_from_its_last_value_in_any_order_of_rows():
    frame = make_promotions().dropna()
    training = read_series(frame)
    expected = read_future(training)
    actual = read_future(training, pd.concat([frame, pd.DataFrame({"day": [DAYS[100]]})])[::-1])
    assert actual.rows.day.tolist() == [DAYS[100]]
    assert "time order" in actual.notes
    np.testing.assert_array_equal(actual.inputs, expected.inputs)
    assert read_future(training, frame[:8]).rows.problem[0] == "only 8 steps of history"
    with pytest.raises(UsageError, match="7 days apart, not 1 day"):
        read_future(training, frame[::7])


def test_a_forecast_from_stale_values_says_so():
    frame = make_promotions().dropna()
    training = read_series(frame)
    frame.loc[90:, "price"] = None
    frame.loc[95:, "y"] = None
    assert read_future(training, frame).rows.iloc[0].tolist() == [DAYS[95], "'price' is empty in the last 5 steps"]


def test_a_series_that_is_never_negative_gets_no_negative_forecast():
    pd.DataFrame({"y": np.arange(200, 0, -1)}).to_csv("series.csv", index=False)
    run = trained("data=series", "data.path=series.csv", "data.horizon=14", "model=linear", "epochs=5")
    assert trainer.load(run.path).predict("series.csv").prediction.min() == 0
