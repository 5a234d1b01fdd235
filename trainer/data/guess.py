"""Infers from a file or a directory which kind of data it holds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from trainer.data.images.decode import SUFFIXES as IMAGE_SUFFIXES
from trainer.data.images.finder import has_image_extensions
from trainer.data.io.csv_dialect import NUMERIC_CELL, WHITESPACE, detect_delimiter
from trainer.data.io.files import get_format_suffix
from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.io.raw_table import RawTable
from trainer.data.io.table import TABLE_SUFFIXES, read_table
from trainer.data.io.text import read_lines
from trainer.data.listing import files_below
from trainer.data.reading import Reading
from trainer.data.tabular.column_names import is_key_name, is_series_name
from trainer.data.tabular.infer_types import MIN_PHRASE_WORDS, count_mean_words, infer_parser, is_free_text
from trainer.data.tabular.parsers import DateParser, FileContext, NumberParser, Parser
from trainer.data.text.conll import SUFFIXES as TAGGED_SUFFIXES
from trainer.errors import UsageError, summarise
from trainer.values import ParseOptions

SAMPLE_SIZE = 1000  # lines or rows
NEARLY_ALL = 0.9
MAX_LISTED_FILES = 10_000
MAX_IMAGE_TABLE_COLUMNS = 5  # a table with more is mainly a table
MIN_QUANTITY_VALUES = 10


def guess_data(path: Path, targets: Sequence[str], options: ParseOptions) -> list[str]:
    """Return the `data` options that may read `path`, the most likely first."""
    reading = Reading("predict", options)
    if path.is_dir():
        return [_guess_directory(path)]
    suffix = get_format_suffix(path)
    if suffix in IMAGE_SUFFIXES:
        raise UsageError(f"{path} is one image. Name the folder that holds a folder of images for each class.")
    if suffix in TAGGED_SUFFIXES:
        return ["tagged"]
    if suffix not in TABLE_SUFFIXES and not targets:
        lines = list(islice(read_lines(path, reading, errors="replace"), SAMPLE_SIZE))
        if _is_tagged(lines):
            return ["tagged"]
        if not _is_tabular(lines):
            _require_prose(path, lines)
            return ["corpus", "pairs", "text", "table", "series", "tagged"]
    table = next(read_table(path, reading, targets))
    table = table.select_rows(np.arange(len(table)) < SAMPLE_SIZE)
    guesses = _guess_table(table, [table[name].name for name in targets], FileContext(table, options, []))
    return [*guesses, "table", "series", "text", "pairs"]


def _guess_directory(directory: Path) -> str:
    suffixes = {*IMAGE_SUFFIXES, ".txt", *TABLE_SUFFIXES, *TAGGED_SUFFIXES}
    files = list(islice(files_below(directory, suffixes), MAX_LISTED_FILES))
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    top_files = [str(file) for file in files if file.parent == directory and file.suffix.lower() not in IMAGE_SUFFIXES]
    class_directories = {file.parent for file in (*images, *texts)} - {directory}
    if not class_directories or (len(class_directories) == 1 and top_files and len(files) < MAX_LISTED_FILES):
        advice = f" Or name one of its files: {summarise(top_files, 5)}." if top_files else ""
        raise UsageError(f"{directory} needs a folder for each class, with images or .txt files inside.{advice}")
    return "folder" if 2 * len(images) >= len(texts) else "text"  # an image may have a caption beside it


def _is_tagged(lines: list[str]) -> bool:
    """Return whether each line is a token with one of a few tags, and blank lines separate the sentences."""
    rows = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    widths = pd.Series(map(len, rows), dtype=int).value_counts(normalize=True)
    if len(rows) < 5 or "" not in map(str.strip, lines[:-1]) or widths.iloc[0] < NEARLY_ALL or widths.index[0] < 2:
        return False
    has_words = sum(not NUMERIC_CELL.fullmatch(cells[0]) for cells in rows) > len(rows) / 2 or widths.index[0] == 10
    return has_words and len({cells[-1] for cells in rows}) <= len(rows) / 3


def _is_tabular(lines: list[str]) -> bool:
    """Return whether nearly all lines have the same delimiters, in a way that prose and verse don't."""
    lines = [line.strip() for line in lines if line.strip()]
    if sum("\t" in line for line in lines) >= NEARLY_ALL * max(1, len(lines)):
        return True
    if lines[:1] in (["["], ["[{"]) or (lines and re.match(r'\[?\{\s*"', lines[0])):
        return True
    for delimiter in ",;|":
        counts = pd.Series([len(re.findall(rf"[{delimiter}](?! ?[^\W\d]+ |$)", line)) for line in lines], dtype=int)
        has_digits = sum(bool(re.search(r"\d", line)) for line in lines) >= NEARLY_ALL * len(lines)
        if not has_digits:  # a table of words alone has no space after its delimiters, as prose does
            counts = pd.Series([len(re.findall(rf"[{delimiter}](?! |$)", line)) for line in lines], dtype=int)
        if len(counts) > 1 and counts.mode()[0] and (counts == counts.mode()[0]).mean() >= NEARLY_ALL:
            return True
    is_one_column = (
        not any(" " in line for line in lines[1:]) and _get_numeric_fraction(lines[1:], r"\S+") >= NEARLY_ALL
    )
    return is_one_column or detect_delimiter(lines) == WHITESPACE


def _require_prose(path: Path, lines: list[str]) -> None:
    if _get_numeric_fraction(lines, r"[^\s,;|]+") > 0.5:
        raise UsageError(
            f"{path.name} is mostly numbers, but its lines don't have equally many cells. Fix it to train on it as a "
            "table, or set data=corpus to learn it as running text."
        )


def _get_numeric_fraction(lines: list[str], token_pattern: str) -> float:
    tokens = re.findall(token_pattern, "\n".join(lines))
    return sum(bool(NUMERIC_CELL.fullmatch(token)) for token in tokens) / max(1, len(tokens))


def _guess_table(table: RawTable, targets: list[str], context: FileContext) -> list[str]:
    names = [name for name in table.columns if name in targets or not _is_row_key(table[name])]
    has_few_columns = len(names) <= MAX_IMAGE_TABLE_COLUMNS + len(targets[1:])
    image_columns = [column for column in table.columns.values() if _is_varied(column) and has_image_extensions(column)]
    if (len(image_columns) == 1 and has_few_columns) or (not image_columns and _has_image_ids(table)):
        return ["folder"]
    if table.dialect.delimiter == "\t" and not targets and _has_sentence_pairs(table):
        return ["pairs"]
    texts = [name for name in names if name not in targets and _has_sentences(table[name])]
    if texts and len(names) == len(texts) + max(1, len(targets)):
        return ["text"]
    return ["series"] if names and _is_series(names, targets, context) else ["table"]


def _is_varied(column: RawColumn) -> bool:
    return len(column.counts) > len(column) / 2


def _is_row_key(column: RawColumn) -> bool:
    return is_key_name(column.name) and len(column.counts) > NEARLY_ALL * len(column)


def _has_image_ids(table: RawTable) -> bool:
    """Return whether a column holds the names, without extensions, of images in a directory beside the table."""
    directory = table.path.parent
    files = islice(chain(directory.glob("*"), directory.glob("*/*")), MAX_LISTED_FILES)
    stems = {file.stem for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    columns = table.columns.values() if stems else ()
    return any(_is_varied(column) and column.sample.isin(stems).mean() > 0.5 for column in columns)


def _has_sentences(column: RawColumn) -> bool:
    is_short_table = len(column) < 100 and column.is_string and _is_varied(column)
    return is_free_text(column, MIN_PHRASE_WORDS) or (is_short_table and count_mean_words(column) >= MIN_PHRASE_WORDS)


def _has_sentence_pairs(table: RawTable) -> bool:
    """Return whether the first two columns are both varied text. Tatoeba's files add a credit in a third."""
    sides = list(table.columns.values())[:2]
    are_varied = all(len(side.counts) > len(side) / 3 for side in sides)
    have_letters = all(match_pattern(side.text, r"(?s).*\pL.*").mean() > NEARLY_ALL for side in sides)
    return len(table.columns) in (2, 3) and are_varied and have_letters


def _is_series(names: list[str], targets: list[str], context: FileContext) -> bool:
    """Return whether a table is one column of numbers; or dates, and then quantities that were measured at them."""
    table = context.table
    parsers = {name: _infer_parser_or_date(table[name], context) for name in names}
    if len(table.columns) == 1 or len(names) == 1:
        return isinstance(parsers[names[0]], NumberParser) and len(table.columns) <= 2
    measured_names = [name for name in names if name in targets or not is_series_name(name)]
    time_name, *value_names = measured_names if len(measured_names) == 2 else names
    if time_name in targets or not isinstance(parsers[time_name], DateParser):
        return False
    if not all(isinstance(parsers[name], NumberParser) for name in value_names):
        return False
    if len(measured_names) < len(names):
        return True
    steps = np.diff(np.sort(parsers[time_name].parse(table[time_name])))
    steps = steps[np.isfinite(steps)]
    median_step = np.median(steps) if len(steps) else 0
    is_regular = median_step and (np.abs(steps / median_step - 1) <= 0.5).mean() > 0.7  # weekends may be left out
    has_quantities = all(len(table[name].counts) > MIN_QUANTITY_VALUES for name in targets)
    return bool(median_step and (len(value_names) == 1 or (is_regular and has_quantities)))


def _infer_parser_or_date(column: RawColumn, context: FileContext) -> Parser:
    """Infer a type without asking about an ambiguous dialect, which the chosen source will do."""
    with suppress(UsageError):
        return infer_parser(column, context)
    return DateParser("dmy") if np.isfinite(DateParser("dmy").parse(column)).mean() > NEARLY_ALL else NumberParser(".")
