"""Cells that hold a list: a vector of numbers, or any number of labels."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.tabular.parsers.base import Parser
from trainer.schema import objects
from trainer.schema.labels import labels_in

QUOTED_ITEM = r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|[-+.\deE]+|null|nan|None)"""
LIST_PATTERN = rf"\[\s*(?:{QUOTED_ITEM}[,\s]*)*\]|\[[^\[\],]+(?:,[^\[\],]+)+\]"  # JSON, Python, NumPy, or bare words
ITEM = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|([^,\s][^,]*)""")
MAX_INDICATORS = 100
SEPARATORS = ";|/,\x1f"


def split_list(cell: str) -> list[str] | None:
    """Return the items of a cell such as `['a', 'b']` or `[1 2 3]`, or None if it is not in brackets."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    content = cell[1:-1]
    if not re.search("""[,'"]""", content):
        return content.split()
    items = ("".join(groups).replace('\\"', '"').strip() for groups in ITEM.findall(content))
    return [re.sub(r"\\u([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), item) for item in items if item]


def is_list_column(column: RawColumn) -> bool:
    if column.is_list:
        return True
    if not column.is_string or column.sample.empty:
        return False
    return bool(match_pattern(column.sample, LIST_PATTERN).mean() > 0.9)


@dataclass(frozen=True)
class VectorParser(Parser):
    """Gives (rows, `length`) floats. A list of another length is invalid."""

    type_name = "vector"
    feature_kind = "number"

    length: int

    @classmethod
    def fit(cls, column: RawColumn) -> Self | None:
        """Return None unless nearly all cells hold equally many numbers."""
        if _is_typed_vector(column):
            lengths = pc.list_value_length(column.array).drop_null().to_numpy()
        else:
            lengths = np.array([len(_parse_vector(cell)) for cell in column.sample], int)
        counts = np.bincount(lengths, minlength=1)
        return cls(int(counts.argmax())) if counts.argmax() and counts.max() > 0.9 * len(lengths) else None

    def parse(self, column: RawColumn) -> np.ndarray:
        if _is_typed_vector(column):
            is_valid = np.array(pc.equal(pc.list_value_length(column.array), self.length).fill_null(False), bool)
            vectors = np.full((len(column), self.length), np.nan)
            items = pc.list_flatten(column.array.filter(is_valid)).cast(pa.float64(), safe=False)
            vectors[is_valid] = items.to_numpy().reshape(-1, self.length)
        else:
            missing_vector = [np.nan] * self.length
            rows = (_parse_vector(cell) for cell in column.distinct)
            vectors = np.array([row if len(row) == self.length else missing_vector for row in rows])[column.codes]
        return np.where(np.isfinite(vectors), vectors, np.nan)

    def get_feature_names(self, column_name: str) -> list[str]:
        return [f"{column_name}[{index}]" for index in range(self.length)]


def _is_typed_vector(column: RawColumn) -> bool:
    if not column.is_list:
        return False
    return pa.types.is_floating(column.array.type.value_type) or pa.types.is_integer(column.array.type.value_type)


def _parse_vector(cell: str) -> list[float]:
    try:
        return [np.nan if item in ("null", "None") else float(item) for item in split_list(cell) or []]
    except ValueError:
        return []


@dataclass(frozen=True)
class LabelListParser(Parser):
    """A multi-label target. Gives the labels joined by `separator`, which also splits a cell without brackets."""

    type_name = "labels"

    separator: str
    has_brackets: bool = True

    @classmethod
    def fit(cls, column: RawColumn) -> Self:
        characters = {character for cell in column.distinct for character in "".join(split_list(cell) or [])}
        return cls(next((separator for separator in SEPARATORS if separator not in characters), SEPARATORS[-1]))

    def parse(self, column: RawColumn) -> np.ndarray:
        if not self.has_brackets:
            return column.to_objects()
        return objects([self.separator.join(self.split_labels(cell)) for cell in column.distinct])[column.codes]

    def split_labels(self, cell: str) -> list[str]:
        labels = split_list(cell)
        return labels_in(cell, self.separator) if labels is None else labels


@dataclass(frozen=True)
class IndicatorParser(Parser):
    """A list of labels as an input. Gives (rows, labels) zeros and ones for the most common `labels`."""

    type_name = "list"
    feature_kind = "number"

    labels: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, column: RawColumn) -> Self:
        counts: Counter[str] = Counter()
        for cell, row_count in column.counts.items():
            counts.update(dict.fromkeys(split_list(cell) or [], row_count))
        return cls(sorted(label for label, count in counts.most_common(MAX_INDICATORS) if count > 1))

    def parse(self, column: RawColumn) -> np.ndarray:
        label_sets = (set(split_list(cell) or [cell]) for cell in column.distinct)
        return np.array([[label in labels for label in self.labels] for labels in label_sets], float)[column.codes]

    def get_feature_names(self, column_name: str) -> list[str]:
        return [f"{column_name}[{label}]" for label in self.labels]
