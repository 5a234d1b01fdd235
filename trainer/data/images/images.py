"""What all sources of images share: reading image files, folders of them, and images in memory."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from trainer.data.images.decode import SUFFIXES, Frame, any_size, decode_or_explain, read_header
from trainer.data.io.files import get_format_suffix
from trainer.data.io.text import read_lines
from trainer.data.listing import files_below, for_testing, list_folder
from trainer.data.reading import Reading
from trainer.data.source import PIPED, Source, as_path, name_of, spooled
from trainer.errors import UsageError, require_path, summarise
from trainer.schema import Columns, Image, Input, Label, Table, Target, objects

CHUNK = 128
IMAGE_INPUT = "images"
LAYOUT_FRAME_LENGTH = 5  # a run's layout has the leading items of `Frame`, and its `Image` field the others


class Photo(NamedTuple):
    """`content` is a path, a file's bytes or a PIL image; or None, with a `problem`."""

    name: str
    content: Any
    label: str = ""
    problem: str = ""


class ImageSource(Source):
    """Gives the input `images`, as (N, H, W, C) bytes, and the target `label`."""

    gives = "image"

    def read(self, given: Any, reading: Reading) -> Iterator[Columns]:
        if not _is_table(given):
            yield from self._read_photos([given], reading)
            return
        for columns in self.read_image_table(given, reading):
            for start in range(0, len(columns), CHUNK):
                yield _decode_rows(name_targets_as_fitted(columns[start : start + CHUNK], reading), reading)

    def read_image_table(self, path: Any, reading: Reading) -> Iterator[Columns]:
        """Yield a table's rows with the paths of their images as the input."""
        from trainer.data.images.folder import PhotoFolder  # which imports pandas

        return PhotoFolder().read_image_table(path, reading)

    def read_each(self, given: Sequence[Any], reading: Reading, several: bool = False) -> Iterator[Columns]:
        """Decode the images of consecutive inputs together, so that many single files use every core too."""
        for is_table, group in groupby(given, _is_table):
            if is_table:
                yield from super().read_each(list(group), reading, several=len(given) > 1)
            else:
                yield from self._read_photos(list(group), reading, len(given) > 1)

    def _read_photos(
        self, given: Sequence[Any], reading: Reading, is_one_of_several: bool = False
    ) -> Iterator[Columns]:
        photos = _find_each(given, reading, is_one_of_several)
        while chunk := list(islice(photos, CHUNK)):
            names, contents, labels, problems = map(objects, zip(*chunk, strict=True))
            targets = {reading.targets[0].name: labels} if reading.labelled else {}
            columns = _decode_rows(
                Columns({IMAGE_INPUT: contents}, targets, {"file": names}, names, problems=problems), reading
            )
            yield _add_missing_features(columns, reading)

    def as_list(self, inputs: Any) -> list[Any]:
        stacked = isinstance(inputs, np.ndarray) and (inputs.ndim in (1, 4) or inputs.shape[2:] > (4,))
        return list(inputs) if stacked else super().as_list(inputs)

    def fit_inputs(self, train: Columns, reading: Reading) -> dict[str, Input]:
        return {"images": Image.fit(train.inputs["images"])}

    def fit_targets(self, train: Columns, whole: Columns, reading: Reading) -> tuple[Target, ...]:
        return (self.label(whole),)

    def label(self, whole: Columns) -> Label:
        return Label.fit("label", whole.targets["label"][(whole.origins == "train") & ~whole.failed])

    def strata(self, whole: Columns) -> np.ndarray:
        return self.label(whole).encode(np.where(whole.failed, "", whole.targets["label"])).numpy()


def name_targets_as_fitted(columns: Columns, reading: Reading) -> Columns:
    """A model that was trained on directories calls its target `label`, whatever a table's column is called."""
    if not (reading.targets and columns.targets):
        return columns
    names = [field.name for field in reading.targets]
    return replace(columns, targets=dict(zip(names, columns.targets.values(), strict=True)))


def _is_table(given: Any) -> bool:
    if not isinstance(given, str | Path):
        return hasattr(given, "columns")
    if Path(given).suffix.lower() in ("", *SUFFIXES) or Path(given).expanduser().is_dir():
        return False
    from trainer.data.io.table import TABLE_SUFFIXES  # which imports pandas

    return get_format_suffix(as_path(given)) in {*TABLE_SUFFIXES, ".txt"}


def _decode_rows(columns: Columns, reading: Reading) -> Columns:
    """Replace the paths, bytes or PIL images of the rows by (N, H, W, C) pixels."""
    with ThreadPoolExecutor(os.cpu_count()) as pool, any_size():
        results = list(pool.map(partial(decode_or_explain, frame=_get_frame(reading)), columns.inputs[IMAGE_INPUT]))
    pixels, problems = zip(*results, strict=True)
    columns.inputs[IMAGE_INPUT] = np.stack(pixels)
    for problem in set(problems) - {""}:
        columns.fail(objects(problems) == problem, problem)
    return columns


def _add_missing_features(columns: Columns, reading: Reading) -> Columns:
    """Give a model that also takes a table's columns missing values for them, and say so."""
    for name, field in reading.inputs.items():
        if isinstance(field, Table):
            blanks = {"category": np.full(len(columns), "", object)}
            missing_values = {
                column.name: blanks.get(column.kind, np.full(len(columns), np.nan)) for column in field.columns
            }
            columns.inputs[name] = missing_values
            problem = f"only the image was given, so these count as missing: {summarise(list(missing_values), 5)}"
            columns.problems[columns.problems == ""] = problem
            reading.notes.append(
                "This model also takes a table's columns. Give a table like the one it was trained on."
            )
    return columns


def _find_each(given: Sequence[Any], reading: Reading, is_one_of_several: bool) -> Iterator[Photo]:
    for item in given:
        try:
            with spooled(item) as readable:
                yield from _find(readable, reading)
        except UsageError as error:
            if not is_one_of_several:
                raise
            yield Photo(name_of(item), None, problem=str(error))


def _get_frame(reading: Reading) -> Frame:
    """The layout has the stored size, which for a built-in set differs from a pretrained model's."""
    frame = Frame.of(reading.inputs["images"])
    stored_frame = Frame(*reading.layout.get("frame", frame))
    return Frame._make(stored_frame[:LAYOUT_FRAME_LENGTH] + frame[LAYOUT_FRAME_LENGTH:])


def _find(given: Any, reading: Reading) -> list[Photo]:
    if isinstance(given, np.ndarray):
        is_grey = given.shape[2:] in ((), (1,))
        if is_grey and given.dtype != np.uint8 and given.dtype.kind in "uif" and _get_frame(reading).intensity_range:
            given = given.astype(np.float32)
        elif given.dtype != np.uint8:
            raise UsageError(f"An image must be an array of uint8, not of {given.dtype}.")
        if given.shape[2:] not in ((), (1,), (3,), (4,)) or given.ndim < 2:
            raise UsageError(f"An image must be (height, width) or (height, width, channels), not {given.shape}.")
        given = PIL.Image.fromarray(given[..., 0] if given.shape[2:] == (1,) else given)
    if isinstance(given, PIL.Image.Image | bytes):
        return [Photo("", given)]
    require_path(path := as_path(given))
    if reading.labelled:
        if len(reading.targets) > 1 or reading.targets[0].continuous:
            raise UsageError(f"{path} gives each image only a class. Name a table with this model's targets.")
        items = for_testing(list_folder(path, "train", SUFFIXES, reading.notes), reading.notes)
        return [Photo(str(item.path), item.path, item.label) for item in items]
    if path.is_dir():
        if not (files := list(files_below(path, SUFFIXES))):
            raise UsageError(f"There are no images in {path}.")
        return [Photo(str(file), file) for file in files]
    if path.name != PIPED:
        return [Photo(name_of(given), path)]
    if read_header(path):
        return [Photo(PIPED, path.read_bytes())]
    return [Photo(line, as_path(line)) for line in read_lines(path, reading) if line]
