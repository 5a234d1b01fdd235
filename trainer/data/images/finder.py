"""Finds the image files that a table's cells name."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np

from trainer.data.images.decode import SUFFIXES
from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.listing import files_below, split_of
from trainer.errors import UsageError
from trainer.schema import objects

EXTENSION = f"(?i:{'|'.join(re.escape(suffix) for suffix in sorted(SUFFIXES))})"
SEVERAL_FILES = re.compile(rf".*{EXTENSION}['\"]?\s*[;,|\s].*{EXTENSION}['\"]?\]?", re.DOTALL)
SAMPLED_CELLS = 50


class ImageFinder:
    """Looks cells up among the images in or below the directory of the table at `table_path`."""

    def __init__(self, table_path: Path) -> None:
        self.table_path = table_path

    @cached_property
    def _files_by_name(self) -> dict[str, list[tuple[list[str], Path]]]:
        """Each file with the parts of its path, under its name and under its stem."""
        files = defaultdict(list)
        for file in files_below(self.table_path.parent, SUFFIXES):
            parts = _split_path(str(file.relative_to(self.table_path.parent)))
            files[parts[-1]].append((parts, file))
            files[_split_path(file.stem)[-1]].append((parts, file))
        return files

    @cached_property
    def _preferred_directories(self) -> set[str]:
        """`train.csv` beside `train/` and `test/` names only the images in `train/`."""
        stem = self.table_path.stem
        names = {parts[0] for files in self._files_by_name.values() for parts, _ in files if len(parts) > 1}
        return {name for name in names if name == stem.lower() or (split_of(stem) and split_of(name) == split_of(stem))}

    def find(self, cell: str, ignores_directories: bool = False) -> list[Path]:
        """Return the files whose path ends as `cell` does, or the reverse."""
        direct_path = self.table_path.parent / cell.replace("\\", "/")
        if direct_path.suffix.lower() in SUFFIXES and os.path.isfile(direct_path):  # noqa: PTH113  (any text may be here)
            return [direct_path]
        *directories, name = _split_path(cell)
        matches = [
            (parts, file)
            for parts, file in self._files_by_name.get(name, [])
            if ignores_directories or all(a == b for a, b in zip(parts[-2::-1], directories[::-1], strict=False))
        ]
        preferred_files = [file for parts, file in matches if parts[0] in self._preferred_directories]
        is_in_other_split = any(split_of(parts[0]) for parts, _ in matches if len(parts) > 1)
        if preferred_files or (self._preferred_directories and is_in_other_split and not directories):
            return preferred_files
        return [file for _, file in matches]

    def compute_match_fraction(self, column: RawColumn) -> float:
        cells = column.sample.iloc[:: len(column.sample) // SAMPLED_CELLS + 1]
        return float(np.mean([bool(self.find(cell, ignores_directories=True)) for cell in cells])) if len(cells) else 0


def has_image_extensions(column: RawColumn) -> bool:
    if not column.is_string or column.plain_numbers is not None or column.sample.empty:
        return False
    return bool(match_pattern(column.sample, rf"(?s).*{EXTENSION}['\"]?\]?").mean() > 0.5)


def is_image_column(column: RawColumn, table_path: Path) -> bool:
    """Return whether most cells are distinct file names with an image's extension, and some of those files exist."""
    if not has_image_extensions(column) or len(column.counts) <= max(10, column.counts.sum() / 10):
        return False
    return (
        column.sample.str.fullmatch(SEVERAL_FILES).any() or ImageFinder(table_path).compute_match_fraction(column) > 0
    )


def find_images(
    cells: np.ndarray, column_name: str, table_path: Path, labels: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's path, and a problem where it names no single file.

    Of files with one name, that in a directory named as the row's entry in `labels` is chosen.
    """
    finder = ImageFinder(table_path)
    for cell in filter(SEVERAL_FILES.fullmatch, cells):
        if not os.path.isfile(table_path.parent / cell):  # noqa: PTH113
            raise UsageError(
                f"'{cell}' in column '{column_name}' names several images; expected one in a cell. Give each image "
                "its own row and keep the rows together with data.group, or its own column and set data=table."
            )
    matches = [finder.find(cell) if cell else [] for cell in cells]
    if not any(matches):  # their directory has been renamed
        matches = [finder.find(cell, ignores_directories=True) if cell else [] for cell in cells]
    for row, label in enumerate([] if labels is None else labels):
        matches[row] = [file for file in matches[row] if file.parent.name == label] or matches[row]
    ambiguous_rows = [row for row, files in enumerate(matches) if len(files) > 1]
    if len(ambiguous_rows) > len(cells) / 2:
        first_file, second_file, *_ = matches[ambiguous_rows[0]]
        raise UsageError(
            f"'{cells[ambiguous_rows[0]]}' in {table_path.name} could be {first_file} or {second_file}. Put its "
            "directory before each name."
        )
    paths = [
        files[0] if len(files) == 1 else table_path.parent / cell for cell, files in zip(cells, matches, strict=True)
    ]
    problems = [
        "" if len(files) == 1 else "several images have its name" if files else "no such image" for files in matches
    ]
    return objects(paths), objects(problems)


def _split_path(path: str) -> list[str]:
    parts = unicodedata.normalize("NFC", path).lower().replace("\\", "/").split("/")
    return [part for part in parts if part != "."] or [""]
