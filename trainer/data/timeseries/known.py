"""The columns whose future is known, as channels: numbers as they are, and an indicator for each category."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from trainer.data.io.raw_column import RawColumn
from trainer.data.tabular.parsers.strings import FALSE_WORDS, TRUE_WORDS
from trainer.data.timeseries.spec import KnownSpec
from trainer.schema.label import YES, loosely

MAX_INDICATORS = 20  # for one column
ABSENT_WORDS = {0.0, "", "none", "-", "无", "無"} | FALSE_WORDS


def infer_known_spec(column: RawColumn, is_number: bool, reserved_names: Collection[str]) -> KnownSpec:
    """Return how a column of `data.known` is encoded. Blank or no, or else the most common category, is all zeros.

    Args:
        column: Its cells in the training file.
        is_number: Whether its parser gives numbers.
        reserved_names: Names that an indicator must not take.
    """
    if is_number:  # a discount may be written only where there is one
        is_sparse = column.counts.sum() < len(column) / 2 and "0" not in column.counts
        return KnownSpec(column.name, blank_is_zero=bool(is_sparse))
    counts = _normalize_words(column.to_objects(), ()).value_counts().sort_index()
    words = counts.sort_values(ascending=False, kind="stable").index[: MAX_INDICATORS + 1].tolist()
    reference_word = "" if "" in words else words[0]
    indicators = {}
    for word in words:
        channel = f"{column.name}={word}"
        while channel in reserved_names:
            channel += " indicator"
        if word != reference_word:
            indicators[channel] = word
    return KnownSpec(column.name, words, indicators)


def encode_known(spec: KnownSpec, column: RawColumn, values: np.ndarray, notes: list[str]) -> dict[str, np.ndarray]:
    """Return the channels of a known column, each of shape (rows,).

    Args:
        spec: Its encoding.
        column: Its cells.
        values: What its parser gave, of shape (rows,).
        notes: Receives a category that training did not have.
    """
    if spec.words is None:
        return {spec.name: np.where(column.to_objects() == "", 0.0, values) if spec.blank_is_zero else values}
    words = _normalize_words(values, spec.words)
    unknown_cells = values[~words.isin(["", *spec.words])]
    if len(unknown_cells):
        notes.append(f"'{spec.name}' has words whose effect the model doesn't know, such as '{unknown_cells[0]}'.")
    return {channel: words.eq(word).to_numpy(float) for channel, word in spec.indicators.items()}


def _normalize_words(cells: np.ndarray, fitted_words: Collection[str]) -> pd.Series:
    """Return `cells` with each spelling of true as "yes" and of false as "", except for the `fitted_words`."""

    def normalize_word(cell: str) -> str:
        word = loosely(cell)
        if word in fitted_words:
            return str(word)
        return "yes" if word in YES or word in TRUE_WORDS else "" if word in ABSENT_WORDS else str(word)

    codes, distinct = pd.factorize(cells)
    return pd.Series(np.array([normalize_word(cell) for cell in distinct], object)[codes], dtype=object)
