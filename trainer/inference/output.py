"""Predictions as CSV or JSON Lines, written as they come."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import UsageError
from trainer.report.spreadsheet import inert
from trainer.report.text import print_result


@dataclass
class Tally:
    rows: int = 0
    problems: int = 0
    left_out: set[str] = field(default_factory=set)  # columns that only later inputs have


def write_predictions(parts: Iterator[pd.DataFrame], file: BinaryIO | None, form: str = "csv") -> Tally:
    """Write "csv", "tsv" or "json" to `file`, or to standard output.

    The columns are those of the first part that has a prediction.
    """
    begun, tally = up_to_first_answer(parts), Tally()
    columns = list(begun[-1])
    columns = ["file", *columns] if "file" in begun[0] and "file" not in columns else columns

    def write(text: str, encoding: str = "utf-8") -> None:
        if file:
            file.write(text.encode(encoding, "backslashreplace"))
        else:
            print_result(text, end="")

    separator, end = "\t" if form == "tsv" else ",", "\r\n" if file else "\n"
    if form != "json":
        write(_as_csv(pd.DataFrame([columns]), separator, end), "utf-8-sig")  # without the BOM, Excel garbles Chinese
    for part in chain(begun, parts):
        cells = part.reindex(columns=columns)
        write(_as_json_lines(cells) if form == "json" else _as_csv(cells, separator, end))
        tally.left_out |= set(part) - set(columns)
        tally.rows += len(part)
        tally.problems += int(part["problem"].ne("").sum())
    return tally


def _as_csv(cells: pd.DataFrame, separator: str, end: str) -> str:
    """Join the cells with Arrow, which is five times as fast as the csv module. Its own writer quotes all text."""
    lines = pc.binary_join_element_wise(*(_as_text(cells[name], separator) for name in cells), separator)
    return "".join(pc.binary_join_element_wise(lines, end, "").to_pylist())


def _as_text(values: pd.Series, separator: str) -> pa.Array:
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values).cast(pa.string()).fill_null("")
    try:
        texts = pa.array(values, pa.string(), from_pandas=True).fill_null("")
    except (UnicodeError, pa.ArrowException):  # a file's name may be no Unicode
        texts = pa.array([str(one).encode(errors="backslashreplace").decode() for one in values.fillna("")])
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    special = pc.match_substring_regex(texts, rf'^[\pZ\pC]*[-=+@]|["\r\n{separator}]')
    spelled = [_quoted(inert(text), separator) for text in texts.filter(special).to_pylist()]
    return pc.replace_with_mask(texts, special, pa.array(spelled, pa.string())) if spelled else texts


def _quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ('"', "\r", "\n", separator)) else text


def _as_json_lines(cells: pd.DataFrame) -> str:
    encode, columns = json.JSONEncoder(ensure_ascii=False, default=str).encode, list(cells)
    rows = cells.astype(object).where(cells.notna(), None).to_numpy().tolist()
    return "".join(encode(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def up_to_first_answer(parts: Iterator[pd.DataFrame]) -> list[pd.DataFrame]:
    """Take parts from the iterator up to the first that has a prediction, and raise if none has."""
    begun = []
    for part in parts:
        begun.append(part)
        if part.filter(regex=r"(^|/)prediction$").notna().any(axis=None):
            return begun
    if not begun:
        raise UsageError("There is nothing to predict for.")
    first = begun[0].iloc[0]
    raise UsageError(f"No input could be read. {first.get('file', 'The first')}: {first['problem']}")
