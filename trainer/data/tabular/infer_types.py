"""Infers a column's type from its values. Its name only breaks a tie, and the row order plays no part."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.tabular.column_names import is_date_name, is_key_name, is_time_name, split_words
from trainer.data.tabular.parsers import (
    BooleanParser,
    CategoryParser,
    DateParser,
    DurationParser,
    FileContext,
    IndicatorParser,
    NumberParser,
    Parser,
    VectorParser,
)
from trainer.data.tabular.parsers.amounts import evaluate_amounts, split_amounts
from trainer.data.tabular.parsers.date import find_serial_format
from trainer.data.tabular.parsers.date_formats import COMPACT_DATE, MONTH_NAME
from trainer.data.tabular.parsers.lists import is_list_column
from trainer.data.tabular.parsers.number import DOMINANT_FRACTION, MULTIPLIERS, find_unit
from trainer.errors import UsageError
from trainer.schema.tokens import words

MAX_CODES = 4000  # distinct integers that are categories; the `Table` field limits the total
MIN_SENTENCE_WORDS = 5  # or Chinese characters. People's names have fewer
MIN_PHRASE_WORDS = 2.5
NINES = re.compile(r"-?99+(\.9+)?")
YEAR_MONTH = r"(19|20)\d\d(\.?(0[1-9]|1[0-2])|\.[1-9])"
YEAR_WEEK = r"(19|20)\d\d[-/]?(0[1-9]|[1-4]\d|5[0-3])"


def infer_parser(column: RawColumn, context: FileContext) -> Parser:
    """Return the fitted parser of a column that is neither free text nor images."""
    dtype = column.array.type
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        return DateParser()
    if pa.types.is_duration(dtype):
        return DurationParser()
    if column.plain_numbers is not None:
        if is_numeric_date(column):
            return DateParser.fit(column, context, has_week_numbers(column))
        return CategoryParser() if _is_integer_code(column, context) else NumberParser.fit(column, context)
    if is_list_column(column):
        return VectorParser.fit(column) or IndicatorParser.fit(column)
    if column.sample.empty:
        return CategoryParser()
    if boolean_parser := BooleanParser.fit(column):
        return boolean_parser
    if _is_date(column):
        return DateParser.fit(column, context, has_week_numbers(column))
    if _is_number(column):
        return CategoryParser() if _is_integer_code(column, context) else NumberParser.fit(column, context)
    duration_parser = DurationParser.fit(column)
    if np.isfinite(duration_parser.parse_cells(column.sample.iloc[::5])).mean() >= DOMINANT_FRACTION:
        return duration_parser
    return CategoryParser()


def is_numeric_date(column: RawColumn) -> bool:
    """Return whether numbers are dates: 20240131 by its digits; 202401, Excel's days and Unix time also by name."""
    values = column.plain_numbers
    if values is None or not np.fmin.reduce(values, initial=np.inf) >= 1900:
        return False
    if is_key_name(column.name) and not is_time_name(column.name):  # a student's number may begin with a date
        return False
    if np.nanmin(values, initial=np.inf) > 1.9e7 and np.nanmax(values, initial=0) < 2.1e7:
        return not column.sample.empty and bool(match_pattern(column.sample, rf"{COMPACT_DATE}(\.0)?").all())
    has_time_word = "time" in split_words(column.name)
    if not (is_date_name(column.name) or has_time_word or has_week_numbers(column)) or column.sample.empty:
        return False
    if match_pattern(column.sample, rf"{COMPACT_DATE}(\d\d){{1,3}}").all():
        return True
    serial_format = find_serial_format(column.sample)
    low, high = np.nanquantile(values, [0.01, 0.99])
    if serial_format not in (None, "excel"):
        return bool(high < 3 * low)
    if not is_date_name(column.name):
        return has_week_numbers(column)
    is_month = match_pattern(column.sample, YEAR_MONTH).all() and not _is_decimal_year(column)
    return bool(is_month or has_week_numbers(column) or (serial_format and 15_000 < low <= high < 60_000))


def _is_decimal_year(column: RawColumn) -> bool:
    """Return whether 2005.5 is the middle of a year. Months have a second decimal from November on."""
    return bool(match_pattern(column.sample, r"\d{4}\.\d").all())


def has_week_numbers(column: RawColumn) -> bool:
    """Return whether cells such as 202352 are weeks: the name says so, and some are too large for months."""
    is_named = {"week", "wk", "yearweek", "yyyyww", "kw", "周", "週", "주차"} & set(split_words(column.name))
    if not is_named or column.sample.empty or not match_pattern(column.sample, YEAR_WEEK).all():
        return False
    return bool(column.sample.str[-2:].astype(int).max() > 12)


def _is_date(column: RawColumn) -> bool:
    cells = column.sample.iloc[:: len(column.sample) // 100 + 1]
    if match_pattern(cells, r"(?s).*[0-9０-９].*").mean() < DOMINANT_FRACTION or cells.str.len().median() > 60:
        return False
    if match_pattern(cells, r"[-+]?[\d,]*\.?\d*").mean() > 0.5:  # such as years beside a few words
        return is_date_name(column.name) and find_serial_format(cells) is not None and _is_number(column)
    if has_week_numbers(column):
        return True
    is_parsed = np.isfinite(DateParser("dmy").parse_cells(cells))
    return bool(is_parsed.mean() >= DOMINANT_FRACTION) and not _is_month_and_day(column)


def _is_month_and_day(column: RawColumn) -> bool:
    """Return whether cells such as Jan-05 are days without a year: they then run from 1 to the end of a month."""
    cells = column.present_counts.index.to_series()
    if not match_pattern(cells, rf"{MONTH_NAME}[a-z]*\W*\d\d?|\d\d?\W*{MONTH_NAME}[a-z]*").all():
        return False
    numbers = cells.str.extract(r"(\d+)")[0].astype(int)
    return bool(numbers.min() >= 1 and 28 <= numbers.max() <= 31 and numbers.nunique() >= 20)


def _is_number(column: RawColumn) -> bool:
    cells = column.sample
    amounts = split_amounts(cells)
    if amounts["digits"].ne("").mean() < 0.05:
        return False
    _refuse_mixed_currencies(column.name, amounts)
    if _has_code_suffixes(amounts):
        return False
    parsers = (NumberParser(mark, find_unit(amounts)) for mark in ".,")
    values = max((parser.parse_cells(cells) for parser in parsers), key=lambda parsed: np.isfinite(parsed).sum())
    is_parsed = np.isfinite(values)
    if is_parsed.sum() > len(cells) / 2 and is_parsed.sum() >= min(DOMINANT_FRACTION * len(cells), len(cells) - 1):
        return True
    # Many distinct numbers are not categories, even beside a common phrase such as "on request".
    return len(np.unique(values[is_parsed])) > 20 and cells[~is_parsed].nunique() < 5


def _refuse_mixed_currencies(name: str, amounts: pd.DataFrame) -> None:
    counts = amounts["currency"][amounts["currency"] != ""].value_counts()
    if counts.sum() > len(amounts) / 2 and counts.max() < DOMINANT_FRACTION * counts.sum():
        raise UsageError(
            f"'{name}' mixes the currencies {', '.join(counts.index)}, whose amounts don't compare. Convert them to "
            "one, or leave the column out with data.ignore."
        )


def _has_code_suffixes(amounts: pd.DataFrame) -> bool:
    """Return whether letters are part of codes, as in 51 and 51B, or in 2G and 4G, and not multipliers or units."""
    has_letter = match_pattern(amounts["unit"], "[A-Za-z]")
    if not has_letter.any() or amounts["currency"].ne("").any() or amounts["digits"].str.contains("[.,]").any():
        return False
    if match_pattern(amounts["digits"] + amounts["unit"], r"\d[A-Z]").all():
        return True
    magnitudes = evaluate_amounts(amounts, ".") * amounts["unit"].map(MULTIPLIERS).fillna(1).to_numpy(float)
    magnitudes = np.unique(magnitudes[magnitudes > 0])
    if (magnitudes[1:] / magnitudes[:-1] > 1e4).any():
        return True
    unitless_fraction = (amounts["unit"].eq("") & amounts["digits"].ne("")).mean()
    is_capital = match_pattern(amounts["unit"], "[A-Z]") & ~amounts["unit"].isin(MULTIPLIERS)
    return bool(is_capital.mean() > 0.05 and unitless_fraction > 0.2)


def _is_integer_code(column: RawColumn, context: FileContext) -> bool:
    """Return whether integers that repeat are identifiers: by leading zeros, by name, or stored as strings."""
    is_typed_string = context.table.dialect.has_typed_columns and column.is_string
    is_named = is_key_name(column.name) and not is_time_name(column.name)  # yearID has a magnitude
    if not (is_named or is_typed_string or has_leading_zeros(column)):
        return False
    values = column.plain_numbers
    if values is not None and (np.floor(values) < values).any():
        return False
    if values is None and not match_pattern(column.sample, r"\d+[A-Za-z]?").mean() > 0.5:
        return False
    if column.distinct_count > max(10, len(column) / 2):
        return False
    counts = column.present_counts
    return len(counts) <= max(10, counts.sum() / 2) and (counts > 1).sum() <= MAX_CODES


def has_leading_zeros(column: RawColumn, pattern: str = r"0\d\d+") -> bool:
    """Return whether a cell such as 007 is present. Two digits, as in 07, are more often a month or an hour."""
    if not column.is_string:
        return False
    values = column.plain_numbers
    if values is not None and (values[:100] % 1 > 0).any():
        return False
    return bool(match_pattern(column.text.filter(pc.starts_with(column.text, "0")), pattern).any())


def count_mean_words(column: RawColumn) -> float:
    """Return the mean number of words in a cell, where a Chinese character counts as one."""
    cells = column.sample.iloc[:: len(column.sample) // 200 + 1]
    cells = cells.mask(match_pattern(cells, "[!-~]*"), "")  # a URL or a path is no sentence
    counts = [sum(word.isalpha() and (len(word) > 1 or not word.isascii()) for word in words(cell)) for cell in cells]
    return float(np.mean(counts)) if counts else 0.0


def is_free_text(column: RawColumn, min_words: float = MIN_SENTENCE_WORDS) -> bool:
    """Return whether the cells are sentences that vary, and not a few long categories."""
    if not column.is_string or column.plain_numbers is not None:
        return False
    return len(column.counts) > max(10, column.counts.sum() / 10) and count_mean_words(column) >= min_words


def detect_missing_sentinel(values: np.ndarray, is_target: bool = False) -> float | None:
    """Return the number, such as -200 or 9999, that stands for a missing value in a column, if one clearly does.

    A target needs more evidence, since its rows would be dropped. An input keeps a feature that marks them.
    """
    extremes = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    candidates = [float(value) for value in extremes if value % 100 == 0 > value or NINES.fullmatch(f"{value:.12g}")]
    for sentinel in candidates:
        others = values[~np.isnan(values) & (values != sentinel)]
        row_count = int((values == sentinel).sum())
        if len(pd.unique(others)) < 5 or (row_count == 1 and sentinel % 100 == 0):
            continue
        if sentinel < 0:
            is_distant = others.min() - sentinel > 2 * np.ptp(others)
            is_sentinel = is_distant or (others.min() >= 0 and row_count > 2)
        else:
            is_sentinel = sentinel > (50 if is_target else 5) * np.abs(others).max()
        if is_sentinel:
            return sentinel
    return None
