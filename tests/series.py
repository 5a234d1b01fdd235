"""Reads series as a run does, without a config and without training."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
from tables import ensure_file

from trainer.data.dataset import make_dataset, make_split
from trainer.data.reading import Reading
from trainer.data.timeseries.source import SeriesFile
from trainer.data.timeseries.spec import load_series_spec
from trainer.values import ParseOptions, Splitting


def make_trend(count):
    """Return values that rise by 1 a step from 100, with a little noise."""
    return (100 + np.arange(count) + np.random.default_rng(0).normal(0, 0.2, count)).round(2)


def read_series(table, target="y", **settings):
    """Read a path, or a DataFrame or dictionary after saving it as series.csv."""
    source = SeriesFile(path=ensure_file(table, "series.csv"), target=target, **settings)
    reading = Reading("train", ParseOptions.of(vars(source)))
    steps = source.read_all(reading)
    data = make_dataset(source, steps, reading, Splitting(val_size=0.15, test_size=0.15))
    spec = load_series_spec(data.reading)
    return SimpleNamespace(
        data=data,
        steps=steps,
        spec=spec,
        values=steps.targets[data.schema.targets[0].name],
        time_names=spec.time.names,
        id_names=reading.table_spec.get_names("id"),
        series_count=len(set(steps.groups)),
        notes="\n".join(reading.notes),
    )


def read_future(training, *files):
    """Return the rows that `trainer predict` writes for `files`, without the forecasts, and the model's inputs."""
    data = training.data
    layout = json.loads(json.dumps(data.reading.layout))
    reading = Reading(
        "predict", ParseOptions(), data.schema.inputs, data.schema.targets, layout, data.reading.table_spec
    )
    frames = []
    inputs = []
    for steps in data.source.read_each(files or [data.source.path], reading):
        split = make_split(data.source, steps, data.schema, "predict")
        answered = split.answered
        frames.append(pd.DataFrame(answered.shown).assign(problem=answered.problems)[answered.origins != ""])
        inputs.append(split.take(split.in_order()).inputs[0].numpy())
    return SimpleNamespace(rows=pd.concat(frames), inputs=np.concatenate(inputs), notes="\n".join(reading.notes))
