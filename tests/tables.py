"""Reads tables as a run does, without a config and without training."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from trainer.data.reading import Reading
from trainer.data.tabular.source import TableFile
from trainer.data.tabular.spec import TableSpec
from trainer.schema import Columns
from trainer.values import ParseOptions


def ensure_file(table, file_name):
    """Return `table` as a path. A DataFrame or dictionary is first saved as CSV under `file_name`."""
    if isinstance(table, str | Path):
        return str(table)
    pd.DataFrame(table).to_csv(file_name, index=False)
    return file_name


def read_training_table(table, target="y", **settings):
    """Read a path, or a DataFrame or dictionary after saving it as CSV. Rows that failed are in `dropped_rows`."""
    source = TableFile(path=ensure_file(table, "table.csv"), target=target, **settings)
    reading = Reading("train", ParseOptions.of(vars(source)))
    all_rows = source.read_all(reading)
    rows = all_rows[~all_rows.failed]
    specs = reading.table_spec.columns
    assert TableSpec.from_json(json.loads(json.dumps(reading.table_spec.to_json()))) == reading.table_spec
    return SimpleNamespace(
        source=source,
        reading=reading,
        spec=reading.table_spec,
        rows=rows,
        inputs=rows.inputs["rows"],
        targets=rows.targets,
        types={spec.name: spec.parser.type_name for spec in specs if spec.role in ("input", "target")},
        roles={spec.name: spec.role for spec in specs},
        dropped_rows=all_rows.places[all_rows.failed].tolist(),
        notes="\n".join(reading.notes),
    )


def read_new_table(training, table, **options):
    """Read a path, or the text of a CSV file, as `trainer predict` does after `read_training_table`."""
    if isinstance(table, str) and "\n" in table:
        Path("new.csv").write_text(table, "utf-8")
        table = "new.csv"
    fields = training.source.fit_inputs(training.rows, training.reading)
    reading = Reading("predict", ParseOptions(**options), fields, (), training.reading.layout, training.spec)
    rows = Columns.join(training.source.read(table, reading))
    return SimpleNamespace(rows=rows, inputs=rows.inputs["rows"], problems=rows.problems.tolist(), notes=reading.notes)


def read_column(cells, name="x", row_count=120, **settings):
    """Read `cells`, repeated to `row_count` rows, as the input `name` beside another input and a target."""
    generator = np.random.default_rng(0)
    row_count = max(row_count, len(cells))
    frame = pd.DataFrame({"other": generator.random(row_count).round(2), "y": generator.random(row_count).round(4)})
    frame.insert(0, name, np.resize(np.array(cells, object), row_count))
    return read_training_table(frame, **settings)


def use_small_batches(monkeypatch):
    monkeypatch.setattr("trainer.data.io.text.BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr("trainer.data.io.delimited.BATCH_CHARACTERS", 1000)
    monkeypatch.setattr("trainer.data.io.delimited.MIN_BATCH_ROWS", 1)
    monkeypatch.setattr("trainer.data.io.raw_table.MAX_BATCH_ROWS", 7)


def to_days(dates):
    return ((pd.to_datetime(dates) - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
