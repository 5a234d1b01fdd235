import numpy as np
import pandas as pd
import pytest
import torch
from support import loaded, trained

from trainer.errors import UsageError

SERIES = "data=series", "data.path=series.csv", "data.target=y", "data.window=10"


def write(values, freq="D", rows=slice(None), **more):
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=len(values), freq=freq), "y": values} | more)
    frame.iloc[rows].to_csv("series.csv", index=False)


def raw(data, values):
    return data.schema.targets[0].decode(values.double()).round()


@pytest.mark.parametrize("horizon", [1, 7])
def test_every_window_is_used_once_and_no_target_crosses_a_split(horizon):
    write(np.arange(200))
    data = loaded(*SERIES, f"data.horizon={horizon}")
    splits = data.train, data.val, data.test
    assert sum(map(len, splits)) == 200 - 10 - horizon + 1
    batches = [split.take(split.in_order()) for split in splits]
    inputs = torch.cat([raw(data, batch.inputs[0][:, :, 0]) for batch in batches])
    assert torch.equal(inputs, torch.arange(len(inputs))[:, None].double() + torch.arange(10))
    train, val, test = targets = [raw(data, batch.targets[0][:, :horizon]) for batch in batches]
    assert ((torch.cat(targets) - inputs[:, -1:] - torch.arange(1, horizon + 1)).nan_to_num() == 0).all()
    assert train.nan_to_num().max() < val[0, 0] and val.nan_to_num().max() < test[0, 0]
    before_validation = np.arange(int(val[0, 0]))
    assert data.schema.targets[0].std == pytest.approx(np.sqrt(np.mean(before_validation**2)))
    assert len(data.train.inputs[0]) < 200  # each step is stored once


def test_rows_newest_first_are_put_in_time_order():
    write(np.arange(100))
    ordered = loaded(*SERIES)
    write(np.arange(100), rows=slice(None, None, -1))
    assert loaded(*SERIES).fingerprint == ordered.fingerprint


@pytest.mark.parametrize("freq", ["D", "h", "MS"])
def test_missing_dates_are_reported_and_count_as_gaps(freq):
    write(np.arange(100), freq, rows=[row for row in range(100) if row not in (20, 21)])
    data = loaded(*SERIES)
    assert "Missing dates: 2, the first after row 21" in data.reading.notes[0]
    assert raw(data, data.train.inputs[0][18:23, 0]).nan_to_num().tolist() == [18, 19, 0, 0, 22]
    assert not {20, 21} & set(data.train.in_order().tolist())


def test_working_days_count_as_steps():
    write(np.arange(100), "B")
    data = loaded(*SERIES)
    assert len(data.train) + len(data.val) + len(data.test) == 90 and not data.reading.notes


def test_without_dates_the_files_order_holds_and_a_lone_column_is_the_target():
    pd.DataFrame({"y": np.arange(100)[::-1]}).to_csv("series.csv", index=False)
    data = loaded("data=series", "data.path=series.csv")
    assert raw(data, data.train.take(torch.tensor([30])).targets[0][:, 0]).item() == 69


@pytest.mark.parametrize(
    ("rows", "override", "expected"),
    [
        (slice(12), "seed=0", "too few for data.window=10"),
        ([*range(50)] * 2, "seed=0", "the same date"),
        (slice(None), "data.folds=3", "split by time"),
        (slice(None), "data.target=day", "column of numbers"),
    ],
)
def test_a_mistake_is_refused(rows, override, expected):
    write(np.arange(100), rows=rows)
    with pytest.raises(UsageError, match=expected):
        loaded(*SERIES, override)


@pytest.mark.parametrize("model", ["lstm", "gru", "rnn", "mlp", "linear"])
def test_a_drifting_level_is_forecast_better_than_by_seasonal_naive(model):
    steps = np.arange(500)
    values = 5000 + steps + 20 * np.sin(steps / 2)
    write(values, other=np.where(steps % 9, np.cos(steps), np.nan))
    run = trained(*SERIES, f"model={model}", "epochs=8")
    summary = run.summary()
    assert summary["baseline"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((values[7:] - values[:-7])[-75:] ** 2)), rel=1e-3
    )
    assert summary["test"]["rmse"] < 0.3 * summary["baseline"]["rmse"]
