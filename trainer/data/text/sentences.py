"""What all sources of text share: reading sentences that are typed, on lines, in a table's column or in files."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trainer.data.io.files import get_format_suffix
from trainer.data.io.table import TABLE_SUFFIXES
from trainer.data.io.text import read_lines
from trainer.data.listing import files_below
from trainer.data.reading import Reading
from trainer.data.source import STDIN, Source, as_path, with_file
from trainer.data.splits import first_seen
from trainer.data.tabular.base_source import read_unlabelled_table
from trainer.data.tabular.parsers import ClassParser, TextParser
from trainer.data.tabular.spec import ColumnSpec, TableSpec
from trainer.errors import UsageError, cant_read, require_path
from trainer.schema import Columns, Input, Text, objects
from trainer.schema.names import fold
from trainer.values import Count

CHUNK = 2048
TEXT_INPUT = "tokens"
FILE_NAME = re.compile(r"(?i).+\.(txt|csv|tsv|xlsx?|parquet|conllu?|json|md)|[.~]*/[\w./-]+|[\w./-]+/")


class Typed(str):
    """A sentence, even if it reads like the name of a file."""


@dataclass(kw_only=True)
class TextSource(Source):
    """Gives the input `tokens`, a list of them for each row. A subclass reads its own format in `read_file`."""

    vocabulary: Count = 30_000

    @property
    @abstractmethod
    def blank(self) -> Text:
        """The input field, before it has a vocabulary."""

    def read(self, given: Any, reading: Reading) -> Iterator[Columns]:
        if isinstance(given, pd.DataFrame):
            return self.read_table(given, reading)
        require_path(path := as_path(given))
        if reading.labelled or not path.is_dir():
            return self.read_file(path, reading)
        if not (files := list(files_below(path, {".txt"}))):
            raise UsageError(f"There are no .txt files in {path}.")
        return (self.read_documents(some, reading) for some in in_parts(files, reading))

    def read_each(self, given: Sequence[Any], reading: Reading, several: bool = False) -> Iterator[Columns]:
        """Read sentences that were given one after another together."""
        only_sentences = all(map(_is_sentence, given))
        for typed, group in groupby(given, _is_sentence):
            if typed:
                parts = self.read_sentences(map(str, group), reading)
                yield from parts if only_sentences else (with_file(part, "") for part in parts)
            else:
                yield from super().read_each(list(group), reading, several=len(given) > 1)

    def as_list(self, inputs: Any) -> list[Any]:
        given = list(inputs) if isinstance(inputs, np.ndarray) else super().as_list(inputs)
        kept = Path | pd.DataFrame
        return [one if isinstance(one, kept) else Typed("" if pd.isna(one) is True else one) for one in given]

    def read_file(self, path: Path, reading: Reading) -> Iterator[Columns]:
        """Read a table, or else a sentence from each line. Any file is a table if it begins with the texts' column."""
        if get_format_suffix(path) in TABLE_SUFFIXES:
            return self.read_table(path, reading)
        if reading.table_spec or "text" in reading.layout:
            first_cells = re.split(r'["\t,;|]', next(self.lines(path, reading), ""))
            if fold(self.get_table_spec(reading).get_names("input")[0]) in map(fold, first_cells):
                return self.read_table(path, reading)
        return self.read_sentences(self.lines(path, reading), reading)

    def read_sentences(self, texts: Iterable[str], reading: Reading) -> Iterator[Columns]:
        for some in in_parts(texts, reading):
            yield self.tokenised(Columns({"tokens": objects(some)}, shown={"text": objects(some)}), reading)

    def read_table(self, given: Any, reading: Reading) -> Iterator[Columns]:
        for _, columns in read_unlabelled_table(given, self.get_table_spec(reading), reading):
            yield self.tokenised(columns, reading)

    def get_table_spec(self, reading: Reading) -> TableSpec:
        """Return how a trained model reads a table. Its column is `data.text`, or the training table's, or `text`."""
        if reading.table_spec and "text" not in reading.layout:
            return reading.table_spec
        spec = reading.table_spec or TableSpec(
            [ColumnSpec(target.name, "target", ClassParser()) for target in reading.targets]
        )
        text_column = ColumnSpec(reading.layout.get("text", "text"), "input", TextParser(), input_name=TEXT_INPUT)
        return replace(spec, columns=[text_column, *spec.select("target")])

    def read_documents(self, paths: Sequence[Path], reading: Reading) -> Columns:
        """Read each file as one text."""
        texts, problems, guesses = [], [], replace(reading, notes=[])
        for path in paths:
            try:
                texts.append("\n".join(self.lines(path, guesses)) if path.stat().st_size else "")
                problems.append("")
            except (UsageError, OSError) as error:
                texts.append("")
                problems.append(cant_read(error) if isinstance(error, OSError) else str(error))
        if guesses.notes:
            reading.notes.append(f"{guesses.notes[0]} Files that are not UTF-8: {len(guesses.notes):,}.")
        files = objects([str(path) for path in paths])
        columns = Columns({"tokens": objects(texts)}, shown={"file": files}, places=files, problems=objects(problems))
        return self.tokenised(columns, reading)

    def lines(self, path: Path, reading: Reading) -> Iterator[str]:
        """Yield a file's lines, without the blank ones at its end."""
        blanks = 0
        for line in read_lines(path, reading):
            if line.strip():
                yield from chain(repeat("", blanks), [line])
            blanks = 0 if line.strip() else blanks + 1

    def tokenised(self, columns: Columns, reading: Reading) -> Columns:
        """Cut the rows' texts into tokens, and keep the texts as their names."""
        field, columns.names = reading.inputs.get("tokens", self.blank), columns.inputs["tokens"]
        columns.inputs["tokens"] = objects([field.split(text) for text in columns.names])
        columns.fail(lengths(columns) == 0, "no text")
        return columns

    def fit_inputs(self, train: Columns, reading: Reading) -> dict[str, Input]:
        return {"tokens": self.blank.fitted(train.inputs["tokens"], self.vocabulary)}


@dataclass(kw_only=True)
class WordSource(TextSource):
    """Sentences that are read as words."""

    hashing: bool = False
    max_length: Count = 400

    @property
    def blank(self) -> Text:
        return Text("word", self.max_length, hashing=self.hashing)

    def copies(self, whole: Columns, reading: Reading) -> np.ndarray:
        return first_seen(map(tuple, whole.inputs["tokens"]))

    def note_cut(self, counts: np.ndarray, reading: Reading) -> None:
        """Tell the user how many texts, of these numbers of tokens, are too long."""
        if cut := (counts > (most := self.max_length)).sum():
            reading.notes.append(f"Texts cut to data.max_length={most} tokens: {cut:,} of {len(counts):,}.")


def lengths(columns: Columns) -> np.ndarray:
    return np.fromiter(map(len, columns.inputs["tokens"]), int, len(columns))


def in_parts[T](items: Iterable[T], reading: Reading) -> Iterator[list[T]]:
    """Yield the items a chunk at a time; those of a labelled file, all at once."""
    rest = iter(items)
    while part := list(islice(rest, None if reading.labelled else CHUNK)):
        yield part


def _is_sentence(given: Any) -> bool:
    """Return whether a word is text. The name of a file that isn't there is none, so that a typo is pointed out."""
    if type(given) is not str:
        return isinstance(given, Typed)
    return not (given == STDIN or os.path.exists(os.path.expanduser(given)) or FILE_NAME.fullmatch(given))  # noqa: PTH110, PTH111
