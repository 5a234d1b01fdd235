"""Forecasts on defaults, beside the classical methods; and the time that many series take.

usage: python benchmarks/forecasts.py FOLDER [OVERRIDE...]
       python benchmarks/forecasts.py many

FOLDER/SET holds train.csv and test.csv, with `date`, `value` and perhaps `id`; task.json with the `horizon`, the
`season` and the `known` columns; and peers.json with the MASE of `theta` and `seasonal_naive`. The model is trained
once, and forecasts from four origins spread over the test file's first horizon. The peers were fitted anew at each.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import TRAIN, TRAINER, cpu_seconds, measure, row

import trainer


def backtest(folder: Path, overrides: list[str], run: Path) -> tuple[float, float, float]:
    """MASE, the share of true values within the intervals, and the CPU seconds of training."""
    task = json.loads((folder / "task.json").read_bytes())
    horizon, known, before = task["horizon"], task["known"], cpu_seconds()
    settings = [f"data.path={folder / 'train.csv'}", "data.target=value", f"data.horizon={horizon}"]
    settings += [f"data.known=[{','.join(known)}]"] if known else []
    measure(TRAIN, "data=series", *settings, *overrides, f"output={run}", cwd=run.parent)
    seconds, model = cpu_seconds() - before, trainer.load(run)
    past, future = (pd.read_csv(folder / f"{split}.csv") for split in ("train", "test"))
    past, future = (part if "id" in part else part.assign(id="") for part in (past, future))
    units = past.groupby("id").value.diff(task["season"]).abs().groupby(past.id).mean()
    step, errors, held = future.groupby("id").cumcount(), [], []
    for start in (horizon * third // 3 for third in range(4)):
        truth = future[step.between(start, start + horizon - 1)].reset_index(drop=True)
        forecast = model.predict(pd.concat([past, future[step < start], truth.assign(value=np.nan)]))
        errors.append(((truth.value - forecast.prediction).abs() / truth.id.map(units)).mean())
        held.append(truth.value.between(forecast.lower, forecast.upper).mean())
    return statistics.fmean(errors), statistics.fmean(held), seconds


def suite(root: Path, overrides: list[str], scratch: Path) -> None:
    row("set", "MASE", "of AutoTheta's", "of seasonal naive's", "interval holds", "CPU s")
    results = []
    for folder in sorted(root.iterdir()):
        peers = json.loads((folder / "peers.json").read_bytes())
        mase, held, seconds = backtest(folder, overrides, scratch / folder.name)
        results.append((mase / peers["theta"], mase / peers["seasonal_naive"], held))
        row(folder.name, f"{mase:.3f}", *(f"{ratio:.2f}" for ratio in results[-1][:2]), f"{held:.0%}", f"{seconds:.0f}")
    theta, naive, held = zip(*results, strict=True)
    row(
        "all",
        "",
        *(f"{statistics.geometric_mean(one):.3f}" for one in (theta, naive)),
        f"{statistics.fmean(held):.0%}",
        "",
    )


def many(scratch: Path, days: int = 1000) -> None:
    """Daily series with a weekly pattern, a drifting level and sizes from 1 to 10,000."""
    random = np.random.RandomState(0)
    row("series", "training s", "peak MB", "predicting s", "test MASE", "seasonal naive")
    for count in (100, 1000):
        weeks = np.tile(random.normal(0, 0.2, (count, 7)), days // 7 + 1)[:, :days]
        levels = random.uniform(0, 9, (count, 1)) + random.normal(0, 0.01, (count, days)).cumsum(1)
        values = np.exp(levels + weeks + random.normal(0, 0.1, (count, days)))
        dates = np.tile(pd.date_range("2020-01-01", periods=days).strftime("%Y-%m-%d"), count)
        stores = np.repeat([f"s{number}" for number in range(count)], days)
        pd.DataFrame({"store": stores, "date": dates, "sales": values.ravel().round(2)}).to_csv(
            scratch / "many.csv", index=False
        )
        run = measure(TRAIN, "data=series", "data.path=many.csv", "data.horizon=14", f"output={count}", cwd=scratch)
        use = measure(TRAINER, "predict", count, "many.csv", "-o", "forecast.csv", cwd=scratch)
        summary = json.loads((scratch / str(count) / "summary.json").read_bytes())
        scores = (f"{summary[key]['mase']:.3f}" for key in ("test", "baseline"))
        row(count, f"{run.seconds:.0f}", run.megabytes, f"{use.seconds:.1f}", *scores)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "many":
            many(Path(folder))
        else:
            suite(Path(sys.argv[1]).absolute(), sys.argv[2:], Path(folder))
