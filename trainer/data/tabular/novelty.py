"""Names the values that make a prediction less trustworthy, although it is still made."""

import numpy as np
import pandas as pd

from trainer.data.io.raw_table import RawTable
from trainer.data.reading import Reading
from trainer.data.tabular.apply import is_present
from trainer.data.tabular.spec import FEATURES_INPUT
from trainer.schema import Columns


def flag_novel_values(columns: Columns, table: RawTable, reading: Reading) -> None:
    """Note unknown categories, and give a problem to rows that are out of range or have no values at all."""
    field = reading.inputs.get(FEATURES_INPUT)
    if field is None:
        return
    features = columns.inputs[FEATURES_INPUT]
    for column in field.columns:
        prefix = f"'{column.name}' has categories that the model doesn't know"
        if column.categories and not any(note.startswith(prefix) for note in reading.notes):
            categories = np.sort(pd.unique(features[column.name]))
            unknown_categories = categories[(column.encode(categories) < 0) & (categories != "")]
            if len(unknown_categories):
                reading.notes.append(f"{prefix}, such as '{unknown_categories[0]}'.")
    for name, is_outside in field.far_outside(features):
        rows = [row for row in np.flatnonzero(is_outside).tolist() if not columns.problems[row]]
        cells = table[name].text.take(rows).to_pylist() if rows and name in table else features[name][rows]
        columns.problems[rows] = [
            f"'{cell}' in '{name}' is far outside the range of the training data" for cell in cells
        ]
    empty_rows = np.arange(len(columns))
    for values in (*features.values(), *(values for values in columns.inputs.values() if np.ndim(values) == 1)):
        empty_rows = empty_rows[~is_present(values[empty_rows])]
    empty_rows = empty_rows[columns.problems[empty_rows] == ""]
    columns.problems[empty_rows] = "every column that the model uses is empty"
