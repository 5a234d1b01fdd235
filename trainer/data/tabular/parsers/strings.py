"""Parsers whose values are strings: categories, classes, Booleans, free text and image paths."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from trainer.data.io.raw_column import RawColumn, is_missing, match_pattern
from trainer.data.tabular.parsers.base import Parser

BOOLEAN_PAIRS = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0"), ("1.0", "0.0"), ("是", "否")]
BOOLEAN_PAIRS += [
    ("예", "아니오"),
    ("네", "아니요"),
    ("wahr", "falsch"),
    ("ja", "nein"),
    ("vrai", "faux"),
    ("oui", "non"),
]
TRUE_WORDS = {true_word for true_word, _ in BOOLEAN_PAIRS}
FALSE_WORDS = {false_word for _, false_word in BOOLEAN_PAIRS}
# Case matters here: Na is sodium, and Nan is a province.
MISSING_CLASS_PATTERN = r"#?N/?A|#?n/a|na|NaN|nan|NAN|null|NULL|\?+"


@dataclass(frozen=True)
class CategoryParser(Parser):
    """Keeps each cell, but 1.0 is 1: a spreadsheet or pandas may have rewritten it."""

    type_name = "category"
    feature_kind = "category"

    def parse(self, column: RawColumn) -> np.ndarray:
        return column.distinct.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True).to_numpy(object)[column.codes]


@dataclass(frozen=True)
class ClassParser(Parser):
    """Keeps each label as it is written. A spelling of a missing value is one, unless it is among `kept_labels`."""

    type_name = "class"
    feature_kind = "category"

    kept_labels: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, column: RawColumn, detects_missing: bool) -> Self:
        """Keep `none` beside `mild`, and `NA` beside `EU`. Among numbers, any such word is a missing value."""
        labels = column.present_counts.index.to_series()
        candidates = column.counts.index.difference(labels).to_series()
        if not detects_missing:
            return cls(candidates.tolist())
        if len(labels) > 1 and match_pattern(labels, r"[-+]?[\d.,]+").all():
            return cls()
        are_codes = len(labels) and match_pattern(labels, "[A-Z]{2,4}").mean() > 0.7
        is_code = (candidates == "NA") & bool(are_codes and not {"YES", "TRUE"} & set(labels))
        return cls(candidates[is_code | ~match_pattern(candidates, MISSING_CLASS_PATTERN)].tolist())

    def parse(self, column: RawColumn) -> np.ndarray:
        labels = column.distinct
        is_kept = labels.str.lower().isin([label.lower() for label in self.kept_labels])
        is_kept &= labels.isin(self.kept_labels) | ~match_pattern(labels, MISSING_CLASS_PATTERN)
        return labels.mask(is_missing(labels) & ~is_kept, "").to_numpy(object)[column.codes]


@dataclass(frozen=True)
class BooleanParser(Parser):
    """Maps TRUE, yes and 1 to the training file's most common spelling of true, and likewise for false."""

    type_name = "Boolean"
    feature_kind = "category"

    true_label: str
    false_label: str

    @classmethod
    def fit(cls, column: RawColumn) -> Self | None:
        """Return None unless the cells are all spellings of true and false, and both occur."""
        counts = column.present_counts.sort_values(ascending=False, kind="stable")
        if len(counts) > 20 or column.counts.index.str.lower().isin(["none", "nil"]).any():
            return None
        words = counts.index.str.lower()
        true_counts = counts[words.isin(TRUE_WORDS)]
        false_counts = counts[words.isin(FALSE_WORDS)]
        if true_counts.empty or false_counts.empty or len(true_counts) + len(false_counts) < len(counts):
            return None
        if len({"t", "f", "y", "n"} & set(words)) == 3:  # letter codes, such as true, false and neither
            return None
        pair = max(BOOLEAN_PAIRS, key=lambda pair: counts[words.isin(pair)].sum())
        labels = [*counts.index[words.isin(pair)], *counts.index]
        true_label = next(label for label in labels if label.lower() in TRUE_WORDS)
        return cls(true_label, next(label for label in labels if label.lower() in FALSE_WORDS))

    def parse(self, column: RawColumn) -> np.ndarray:
        labels = dict.fromkeys(TRUE_WORDS, self.true_label) | dict.fromkeys(FALSE_WORDS, self.false_label)
        cells = column.distinct.mask(is_missing(column.distinct), "")
        return pd.Series(cells.str.lower().map(labels), dtype=object).fillna(cells).to_numpy(object)[column.codes]


@dataclass(frozen=True)
class TextParser(Parser):
    type_name = "text"

    def parse(self, column: RawColumn) -> np.ndarray:
        return column.to_objects()


@dataclass(frozen=True)
class ImageParser(TextParser):
    """Gives the paths or the IDs as they are written. The source finds and decodes the files."""

    type_name = "image"
