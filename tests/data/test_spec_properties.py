"""Seeded properties of `infer_table_spec` and `apply_table_spec` on generated tables, and fuzzing of the parsers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tables import read_new_table, read_training_table

from trainer.data.io.raw_column import build_column
from trainer.data.io.raw_table import RawTable
from trainer.data.tabular import parsers
from trainer.data.tabular.infer_types import infer_parser
from trainer.errors import UsageError
from trainer.values import ParseOptions

# With --hypothesis-profile=fuzz they search far longer, and at random.
quick = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
ROW_COUNT = 80
CATEGORIES = ["Average", "Max", "Total", "Poor", "Good", "NA", "Na", "none", "台北", "a,b", 'say "hi"', "Oslo"]
GENERATORS = {
    "amount": lambda generator: generator.integers(20_000, 50_000, ROW_COUNT),
    "count": lambda generator: generator.poisson(3, ROW_COUNT),
    "signed": lambda generator: generator.integers(-3, 4, ROW_COUNT),
    "skewed": lambda generator: generator.lognormal(3, 2, ROW_COUNT).round(2),
    "year": lambda generator: np.arange(1900, 1900 + ROW_COUNT),
    "sparse": lambda generator: np.where(
        generator.random(ROW_COUNT) < 0.2, np.nan, generator.normal(size=ROW_COUNT)
    ).round(3),
    "flag": lambda generator: generator.random(ROW_COUNT) < 0.5,
    "category": lambda generator: generator.choice(generator.choice(CATEGORIES, 4, replace=False), ROW_COUNT),
    "code": lambda generator: np.char.add("P", generator.integers(10, 30, ROW_COUNT).astype(str)),
    "date": lambda generator: (
        pd.Timestamp("2001-01-25") + pd.to_timedelta(generator.integers(3000, size=ROW_COUNT), "D")
    ),
}
ORDINARY_NAMES = [
    *("monthly_income", "lifetime value", "number of employees", "Daytime Visitors", "paid", "valid", "updates"),
    *("spend_per_customer", "order size", "time_to_fix", "period cost", "row_width", "keyboard", "users", "月收入"),
    *("prediction", "problem", "row", "rows", "file", "lower"),
]
CELLS = st.text('0123456789.,-+/:eEkM%$€()[]" QWJanhs年월١²\t', max_size=12) | st.text(max_size=6)


@st.composite
def generate_tables(draw):
    generator = np.random.default_rng(draw(st.integers(0, 10_000)))
    kinds = draw(st.lists(st.sampled_from(list(GENERATORS)), min_size=1, max_size=5, unique=True))
    columns = {f"{kind} value": GENERATORS[kind](generator) for kind in kinds}
    return pd.DataFrame(columns | {"y": generator.normal(50, 10, ROW_COUNT).round(2)})


def assert_same_values(actual, expected):
    pd.testing.assert_frame_equal(pd.DataFrame(actual), pd.DataFrame(expected))


@quick
@given(generate_tables())
def test_no_ordinary_table_loses_a_row_or_a_column(frame):
    table = read_training_table(frame)
    assert table.dropped_rows == [] and list(table.inputs) == list(frame)[:-1]


@quick
@given(generate_tables(), st.data())
def test_row_order_changes_neither_the_spec_nor_the_values(frame, data):
    table = read_training_table(frame)
    name = data.draw(st.sampled_from([None, *frame]))
    reordered_frame = frame.sort_values(name) if name else frame.sample(frac=1, random_state=0)
    reordered = read_training_table(reordered_frame)
    assert reordered.spec == table.spec
    assert_same_values(reordered.inputs, table.rows[reordered_frame.index.to_numpy()].inputs["rows"])


@quick
@given(generate_tables(), st.permutations(ORDINARY_NAMES))
def test_an_ordinary_name_changes_no_values(frame, names):
    names = [name for name in names if name != "row" or not {"amount value", "year value", "skewed value"} & set(frame)]
    renamed = read_training_table(frame.rename(columns=dict(zip(list(frame)[:-1], names, strict=False))))
    assert_same_values(dict(zip(frame, renamed.inputs.values(), strict=False)), read_training_table(frame).inputs)


@quick
@given(generate_tables(), st.sampled_from(["table.parquet", "table.xlsx", "table.jsonl"]))
def test_all_formats_of_a_table_agree(frame, path):
    if path.endswith("jsonl"):
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        (frame.to_excel if path.endswith("xlsx") else frame.to_parquet)(path, index=False)
    table = read_training_table(path)
    expected = read_training_table(frame)
    assert table.types == expected.types
    assert_same_values(table.inputs, expected.inputs)


@quick
@given(generate_tables(), st.lists(st.integers(0, ROW_COUNT - 1), min_size=1, max_size=6))
def test_prediction_gives_a_row_for_each_row_with_the_values_of_training(frame, rows):
    table = read_training_table(frame)
    new = read_new_table(table, frame.iloc[rows].to_csv(index=False))
    assert_same_values(new.inputs, table.rows[np.array(rows)].inputs["rows"])


@quick
@given(st.lists(CELLS, min_size=1, max_size=5), st.sampled_from([None, "dmy", "mdy", "ymd"]), st.sampled_from(".,"))
def test_any_cells_give_values_or_a_clear_error(cells, order, decimal_mark):
    column = build_column([cell.strip() for cell in cells], "date")
    table = RawTable(Path("table.csv"), pa.table({"date": column.array}), np.arange(len(cells)))
    context = parsers.FileContext(table, ParseOptions(date_order=order), [])
    candidates = [parsers.NumberParser(decimal_mark), parsers.DurationParser(), parsers.VectorParser(2)]
    candidates += [parsers.IndicatorParser(["1"]), parsers.LabelListParser(";"), parsers.ClassParser()]
    candidates += [parsers.DateParser(order, "excel", 1950), replace(candidates[0], unit="%", typical_percent=5.0)]
    try:
        candidates.append(infer_parser(column, context))
        candidates += [parser.adapt(column, context) for parser in candidates]
    except UsageError as error:
        assert "data." in str(error)
    for parser in candidates:
        values = parser.parse(column)
        assert len(values) == len(cells) and (values.dtype == object or not np.isinf(values).any())
