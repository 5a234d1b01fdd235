"""Decides which columns of a table of images name the files, are the targets, and are further inputs."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from trainer.data.images.finder import SEVERAL_FILES, ImageFinder, has_image_extensions
from trainer.data.io.raw_column import RawColumn
from trainer.data.io.raw_table import RawTable
from trainer.errors import UsageError

MIN_ROWS_PER_VALUE = 4


def find_image_column(table: RawTable, excluded_names: Collection[str]) -> str:
    """Return the column of file names. Names with an extension win over IDs, and distinct ones over repeated ones."""
    finder = ImageFinder(table.path)

    def names_images(column: RawColumn) -> bool:
        lists_several = has_image_extensions(column) and column.sample.str.fullmatch(SEVERAL_FILES).any()
        return bool(lists_several or finder.compute_match_fraction(column) > 0)

    columns = [column for name, column in table.columns.items() if name not in excluded_names]
    candidates = list(filter(names_images, filter(has_image_extensions, columns))) or list(
        filter(names_images, columns)
    )
    if not candidates:
        raise UsageError(f"No column of {table.path.name} names image files in or below {table.path.parent}.")
    return max(candidates, key=lambda column: (len(column.counts), not column.name.startswith("column "))).name


def restates_label(column: RawColumn, label: RawColumn) -> bool:
    """Return whether each value of `column` has one label, as with a class's number, its name or its subclass."""
    if not 1 < len(column.distinct) <= len(column) / MIN_ROWS_PER_VALUE:
        return False
    pairs = column.codes.astype(np.int64) * len(label.distinct) + label.codes
    return len(pd.unique(pairs)) == len(column.distinct)
