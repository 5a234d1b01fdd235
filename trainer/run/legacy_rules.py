"""How formats 1 and 2 chose and split rows, which they did not save. Only `migrations` imports this module.

A run of those formats needs these rules to find its splits again. Once it is resumed, it saves their outcome.
"""

import re
import sys
import unicodedata
from collections.abc import Container
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.data.images.decode import SUFFIXES
from trainer.data.listing import Item, files_below, list_folder, list_visible
from trainer.data.reading import Reading
from trainer.data.splits import Rows, three_ways
from trainer.schema import Columns, objects
from trainer.values import Splitting

if TYPE_CHECKING:
    from trainer.data.io.raw_table import RawTable

TOTAL_WORDS = (
    r"(?:grand |sub-?)?totals?|totale?s|summe?|gesamt|average|mean|avg|median|[合总總小][\s　]*[计計]|平均[值分]?"
    r"|[합총소]\s*계|평균"
)
TOTAL_LABEL = rf"(?i)(?:{TOTAL_WORDS})\.?:?"
FORMAT_1_TOTAL_LABEL = "(?i)(grand )?totals?:?|sum|合计|合計|总计|總計|합계|총계"
TOTAL_MENTION = rf"(?i)(.* )?(?:{TOTAL_WORDS})([ :.].*)?"
STATISTIC_LABEL = (
    rf"(?i)(?:{TOTAL_WORDS}|max(?:imum)?|min(?:imum)?|std|stdev|count|..?率|..?人[数數]"
    r"|最[高低大小][分值]?|[标標][准準]差|중앙값|최[고저대소][점값]?|표준편차)\.?:?"
)
SPLIT_WORDS = {
    "train": {"train", "training"},
    "val": {"val", "valid", "validation", "dev"},
    "test": {"test", "testing"},
}
SUM_TOLERANCE = 0.005
LONG_TABLE_ROWS = 10_000


def apply_legacy_rules(source: Any, version: int) -> None:
    """Replace those methods of the `source` instance whose rules have changed since format `version`."""
    overrides: dict[str, Any] = {"find_total_rows": partial(_find_total_rows, version=version)}
    overrides["max_hashed_rows"] = sys.maxsize
    overrides["list_directory"] = partial(_list_directory, suffixes=SUFFIXES if source.gives == "image" else {".txt"})
    if hasattr(source, "list_directory") and source.gives == "image":
        overrides["copies"] = lambda all_rows, reading: all_rows.digests  # identical images, not near copies
    if version == 1 and source.gives != "pairs":
        overrides["assign_splits"] = partial(_assign_format_1_splits, source)
    vars(source).update(overrides)


def _assign_format_1_splits(source: Any, all_rows: Columns, splitting: Splitting, reading: Reading) -> Rows:
    if hasattr(source, "photos"):  # a table's label 1.0 was 1, and HEIF files were not read
        if source.files["train"].is_file():
            all_rows.targets["label"] = objects(
                [re.sub(r"^(-?\d+)[.,]0+$", r"\1", label) for label in all_rows.targets["label"]]
            )
        all_rows.failed |= [str(path).lower().endswith((".heic", ".heif")) for path in all_rows.places]
    copies = None if source.gives == "table" else source.copies(all_rows, reading)
    split_names = np.where(all_rows.failed, "", all_rows.origins)
    return three_ways(source.strata(all_rows), split_names, splitting, copies, reading.notes)


def _list_directory(root: Path, split_name: str, notes: list[str], suffixes: Container[str]) -> list[Item]:
    """List files by class, where only English names are splits, and any other directory is a class."""
    files = (
        {path: [*files_below(path, suffixes)] for path in list_visible(root) if path.is_dir()} if root.is_dir() else {}
    )
    files = {directory: paths for directory, paths in files.items() if paths}
    if not files:
        return list_folder(root, split_name, suffixes, notes)  # which raises
    nested_directories = [
        directory for directory, paths in files.items() if any(path.parent != directory for path in paths)
    ]
    if split_name == "train" and len(files) == 1 and nested_directories:
        return _list_directory(nested_directories[0], split_name, notes, suffixes)
    splits = {directory: name for directory in nested_directories if (name := _get_split_name(directory.name))}
    if split_name != "train" or "train" not in splits.values():
        splits = {root: split_name}
    return [
        Item(path, unicodedata.normalize("NFC", directory.name), name)
        for parent, name in splits.items()
        for directory in list_visible(parent)
        if directory.is_dir()
        for path in files_below(directory, suffixes)
    ]


def _get_split_name(directory_name: str) -> str | None:
    words = set(re.findall("[a-z]+", directory_name.lower()))
    return next((name for name, spellings in SPLIT_WORDS.items() if words & spellings), None)


def _find_total_rows(table: "RawTable", version: int) -> list[int]:
    table = table.select_rows(~table.has_problem)
    is_total = _find_labelled_end_rows(table, FORMAT_1_TOTAL_LABEL if version == 1 else TOTAL_LABEL)
    if version == 1:
        is_total[:-1] = False
    elif len(table) > 3:
        is_total |= _find_statistic_rows(table) | _find_summed_rows(table)
    return table.row_numbers[is_total].tolist()


def _find_labelled_end_rows(table: "RawTable", label_pattern: str) -> np.ndarray:
    is_total = np.zeros(len(table), bool)
    rows = {0, *range(max(0, len(table) - 6), len(table))} if len(table) > 1 and len(table.columns) > 1 else ()
    for row in rows:
        cells = ((column, column.text[row].as_py()) for column in table.columns.values())
        column, label = next(((column, cell) for column, cell in cells if cell), (None, ""))
        is_total[row] = column is not None and bool(re.fullmatch(label_pattern, label)) and column.counts[label] == 1
    return is_total


def _find_statistic_rows(table: "RawTable") -> np.ndarray:
    from trainer.data.io.raw_column import match_pattern

    is_total = np.zeros(len(table), bool)
    for index, column in enumerate(list(table.columns.values())[:2] if len(table.columns) > 2 else []):
        is_labelled = match_pattern(column.text, STATISTIC_LABEL)
        if not 0 < is_labelled.mean() < 0.25:
            continue
        others = column.to_series()[~is_labelled]
        if index == 0 and match_pattern(others, r"\D{0,3}[\d.-]+").mean() > 0.9:
            is_total |= is_labelled
        elif others.nunique() > 0.9 * len(others) and others.str.len().median() <= 8:
            is_total |= is_labelled & match_pattern(column.text, "[^ -~]+")
    return is_total


def _find_summed_rows(table: "RawTable") -> np.ndarray:
    from trainer.data.io.raw_column import match_pattern
    from trainer.data.tabular.totals import parse_numeric_columns

    numbers = parse_numeric_columns(table, 21)
    if not numbers:
        return np.zeros(len(table), bool)
    values = np.stack(list(numbers.values()), 1)
    names = list(table.columns)
    names = names[: names.index(list(numbers)[-1])] if len(numbers) > 20 else names
    mentions = np.stack([match_pattern(table[name].text, TOTAL_MENTION) for name in names], 1)
    is_blank = np.stack([column.to_series().eq("") for column in list(table.columns.values())[:50]], 1)
    is_labelled = mentions.any(1)
    is_odd = is_labelled | is_blank[:, is_blank.mean(0) < 0.3].any(1)
    if len(table) > LONG_TABLE_ROWS and not _shows_totals(values, mentions, is_blank.any(1), is_odd):
        return np.zeros(len(table), bool)
    is_total = _find_subtotals(values, is_labelled, is_odd)
    if (is_labelled & ~is_total).any():
        is_above = _find_subtotals(values[::-1], is_labelled[::-1], is_odd[::-1])[::-1] & is_labelled
        is_total = is_above if is_above.sum() > is_total.sum() else is_total
    terms = [np.where(is_total[:, None], 0, array) for array in _get_terms(values)]
    is_total |= _is_sum(values, [array.sum(0) - array for array in terms], is_labelled, is_odd)
    means = np.ma.masked_invalid(values[~is_total]).mean(0).filled(np.nan)
    is_mean = (np.isclose(values, means, rtol=SUM_TOLERANCE) | np.isnan(values)).all(1) & np.isfinite(values).any(1)
    return is_total | (is_mean & (np.convolve(is_total, [1, 0, 1])[1:-1] > 0))


def _shows_totals(values: np.ndarray, mentions: np.ndarray, has_blank: np.ndarray, is_odd: np.ndarray) -> bool:
    """Return whether a long table was searched at all: for a sign near either end, in a row with a blank, and so on."""
    is_suspect = has_blank.copy()
    is_suspect[:LONG_TABLE_ROWS] = is_suspect[-LONG_TABLE_ROWS:] = True
    if mentions[is_suspect].any() or mentions[:, [0, 1 % mentions.shape[1], -1]].any():
        return True
    magnitudes = np.nan_to_num(np.abs(values[is_suspect]))
    if (magnitudes.max(0) > 50 * np.quantile(magnitudes[:: len(magnitudes) // LONG_TABLE_ROWS], 0.999, 0)).any():
        return True
    first_rows = slice(LONG_TABLE_ROWS)
    return bool(_find_subtotals(values[first_rows], mentions[first_rows].any(1), is_odd[first_rows]).any())


def _find_subtotals(values: np.ndarray, is_labelled: np.ndarray, is_odd: np.ndarray) -> np.ndarray:
    is_total = np.zeros(len(values), bool)
    start = 0
    block_size = 64
    while start < len(values):
        rows = slice(start, start + block_size)
        sums = [array.cumsum(0) - array for array in _get_terms(values[rows])]
        is_sum = _is_sum(values[rows], sums, is_labelled[rows], is_odd[rows])
        if is_sum.any():
            start += int(is_sum.argmax()) + 1
            is_total[start - 1] = True
            block_size = 64
        elif rows.stop >= len(values):
            break
        else:
            block_size *= 4
    return is_total


def _get_terms(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.nan_to_num(values), (values > 0).astype(int), (values < 0).astype(int)


def _is_sum(values: np.ndarray, totals: list[np.ndarray], is_labelled: np.ndarray, is_odd: np.ndarray) -> np.ndarray:
    sums, positive_counts, negative_counts = totals
    counts = positive_counts + negative_counts
    has_one_sign = positive_counts * negative_counts == 0
    column_counts = np.isfinite(values).sum(1)
    is_equal = np.isclose(values, sums, rtol=SUM_TOLERANCE, atol=0) & (values != 0) & (counts > 1)
    term_counts = np.where(is_equal & has_one_sign, counts, 0)
    in_several = (term_counts >= 3).sum(1) >= np.maximum(2, column_counts / 2)
    is_exact = np.isclose(values, sums, rtol=1e-4, atol=0) | is_odd[:, None]
    in_one = ((term_counts >= np.where(is_odd, 8, 20)[:, None]) & is_exact).any(1)
    is_stale = np.isclose(values, sums, rtol=0.2, atol=0) & has_one_sign & (counts >= 40)
    is_unlabelled = (in_several & (is_odd | (term_counts.max(1) >= 8))) | in_one
    return (is_labelled & is_equal.any(1)) | is_unlabelled | (is_odd & (is_stale.sum(1) > column_counts / 2))
