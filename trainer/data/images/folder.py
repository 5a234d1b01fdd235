"""`data=folder`: a user's own images, in a directory for each class or named by a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from trainer.data.builtin.download import data_root
from trainer.data.images.decode import BROKEN, SUFFIXES
from trainer.data.images.finder import find_images
from trainer.data.images.images import IMAGE_INPUT, LAYOUT_FRAME_LENGTH, ImageSource, name_targets_as_fitted
from trainer.data.images.photo_set import PhotoSet
from trainer.data.images.table import find_image_column, restates_label
from trainer.data.io.raw_table import RawTable
from trainer.data.io.table import read_table
from trainer.data.listing import Item, list_folder, match_case
from trainer.data.reading import Reading
from trainer.data.storage import Split, checksum
from trainer.data.tabular.base_source import TabularSource, read_unlabelled_table, to_list
from trainer.data.tabular.infer_targets import choose_target
from trainer.data.tabular.leakage import detect_target_leakage
from trainer.data.tabular.novelty import flag_novel_values
from trainer.data.tabular.parsers import ImageParser
from trainer.data.tabular.spec import FEATURES_INPUT, ColumnSpec, DeclaredType, TableOverrides, TableSpec
from trainer.errors import UsageError
from trainer.schema import Columns, Image, Input, Label, Schema, Table, Target, objects
from trainer.values import Auto, Location, Names, NonNegative, Side, Splitting


@dataclass(kw_only=True)
class PhotoFolder(ImageSource, TabularSource):
    """Images of any size and colour mode. A set of more than `memory` gigabytes, once decoded, stays on disk.

    A table's other columns are the second input, `rows`, if the model takes it.
    """

    ignore: Names | None = None
    size: Auto | Side = "auto"
    memory: NonNegative = 1.0
    root: Location | None = None

    def adapt(self, inputs: dict[str, Any]) -> dict[str, Any]:
        if self.size == "auto" or IMAGE_INPUT not in inputs:
            return inputs
        return inputs | {IMAGE_INPUT: replace(inputs[IMAGE_INPUT], height=self.size, width=self.size)}

    def get_overrides(self, table: RawTable, reading: Reading) -> TableOverrides:
        targets = [table[name].name for name in to_list(self.target)]
        image_column = find_image_column(table, targets)
        other_names = [name for name in table.columns if name != image_column]
        targets = targets or [choose_target(table, [name for name in other_names if name != "column 1"] or other_names)]
        types: dict[str, DeclaredType] = {image_column: "image"}
        overrides = self.build_overrides(targets, types=types, input_names={image_column: IMAGE_INPUT})
        if reading.targets or self.files["train"].is_dir():  # the classes are fixed, and there is no other input
            types |= dict.fromkeys(targets, "category")
            return replace(overrides, unused_reason="not an input of this model", group=reading.layout.get("group"))
        fixed_inputs = reading.pretrained_spec.select("input") if reading.pretrained_spec else []
        return replace(
            overrides,
            ignored=to_list(self.ignore),
            fixed_inputs=[spec for spec in fixed_inputs if spec.input_name == FEATURES_INPUT],
            unused_reason=None
            if reading.requirements.takes_columns
            else "this model takes only images; model=timm uses it",
            exclusions={
                name: f"restates {target}"
                for name in other_names
                for target in targets
                if name not in targets and restates_label(table[name], table[target])
            },
            skips_ambiguous_columns=True,
        )

    def read_image_table(self, path: Any, reading: Reading) -> Iterator[Columns]:
        """Yield a table's rows with the paths of their images as the input, and as `places`."""
        if reading.labelled:
            table, columns = self.read_labelled_table(path, reading)
            yield _locate_images(columns, table, reading.table_spec)
            return
        spec = reading.table_spec
        if spec is None:
            image_column = find_image_column(next(read_table(path, replace(reading, notes=[]))), ())
            spec = TableSpec([ColumnSpec(image_column, "input", ImageParser(), input_name=IMAGE_INPUT)])
        for table, columns in read_unlabelled_table(path, spec, reading):
            flag_novel_values(columns, table, reading)
            yield _locate_images(columns, table, spec)

    def read_all(self, reading: Reading) -> Columns:
        """Decode the images into the cache, unless they are there."""
        all_rows = self._list_images(reading)
        for name, labels in all_rows.targets.items():
            if labels.dtype == object and name not in self.label_separators:
                Label.fit(name, labels)  # refuses too many classes before any decoding
        paths = all_rows.places.tolist()
        size = None if self.size == "auto" else self.size
        field = reading.inputs.get(IMAGE_INPUT)
        self.photos = PhotoSet.load(paths, str(self.files["train"]), field, size, data_root(self.root))
        self.row_by_path = {path: row for row, path in enumerate(paths)}
        reading.layout["frame"] = list(self.photos.frame[:LAYOUT_FRAME_LENGTH])
        all_rows.inputs[IMAGE_INPUT] = self.photos.pixels
        all_rows.digests = self.photos.digests
        all_rows.fail(all_rows.digests == "", BROKEN)
        return all_rows

    def list_directory(self, directory: Path, split_name: str, notes: list[str]) -> list[Item]:
        return list_folder(directory, split_name, SUFFIXES, notes)

    def _list_images(self, reading: Reading) -> Columns:
        """Return the rows of all of the run's directories and tables, with paths in place of pixels."""
        if self.files["train"].is_dir():
            self.refuse_split_columns()
        parts = []
        for split_name, path in self.files.items():
            if path.is_file():
                columns = next(self.read_image_table(path, reading))
                parts.append(replace(columns, origins=np.full(len(columns), split_name, object)))
            else:
                paths, labels, split_names = map(
                    objects, zip(*self.list_directory(path, split_name, reading.notes), strict=True)
                )
                parts.append(Columns({IMAGE_INPUT: paths}, {"label": labels}, places=paths, origins=split_names))
        all_rows = Columns.join(_align_with_first(part, parts[0]) for part in parts)
        if reading.table_spec and self.files["train"].is_file():
            return name_targets_as_fitted(self.finish_reading(all_rows, reading), reading)
        reading.table_spec = None  # that of a validation or test table says nothing of the training data
        items = match_case(list(map(Item, all_rows.places, all_rows.targets["label"], all_rows.origins)))
        return replace(all_rows, targets={"label": objects([item.label for item in items])})

    def copies(self, all_rows: Columns, reading: Reading) -> np.ndarray:
        return self.photos.copy_ids[self._get_rows(all_rows)]

    def fit_inputs(self, train: Columns, reading: Reading) -> dict[str, Input]:
        field = self.fitted_photos.update_field(Image.fit(train.inputs[IMAGE_INPUT]))
        return {IMAGE_INPUT: field} | _fit_feature_field(train, reading)

    def fit_targets(self, train: Columns, all_rows: Columns, reading: Reading) -> tuple[Target, ...]:
        return TabularSource.fit_targets(self, train, all_rows, reading)

    def strata(self, all_rows: Columns) -> np.ndarray:
        labels, *other_targets = all_rows.targets.values()
        if other_targets or labels.dtype != object or self.label_separators:
            return TabularSource.strata(self, all_rows)
        return ImageSource.strata(self, replace(all_rows, targets={"label": labels}))

    def split(self, all_rows: Columns, splitting: Splitting, reading: Reading) -> list[Columns]:
        """Split, and then fit the intensity range on the training rows, unless a run's own field is given."""
        parts = super().split(all_rows, splitting, reading)
        photos = self.photos if reading.targets else self.photos.fit_intensity(self._get_rows(parts[0]))
        self.fitted_photos = photos
        if photos is not self.photos:
            parts = [_with_pixels(part, photos.pixels[self._get_rows(part)]) for part in parts]
            if IMAGE_INPUT in reading.inputs:
                reading.inputs[IMAGE_INPUT] = photos.update_field(reading.inputs[IMAGE_INPUT])
        if reading.inputs and not reading.targets:  # a pretrained model has fixed only the field of its images
            reading.inputs |= {} if FEATURES_INPUT in reading.inputs else _fit_feature_field(parts[0], reading)
        if FEATURES_INPUT in all_rows.inputs:
            reading.cautions += detect_target_leakage(*parts[:2])[0]
        if photos.frame.intensity_range:
            low, high = photos.frame.intensity_range
            reading.details["intensity"] = f"{low:g} is black and {high:g} is white, in images of more than 8 bits"
        if sum(math.prod(part.inputs[IMAGE_INPUT].shape) for part in parts) > self.memory * 2**30:
            return parts
        return [_with_pixels(part, np.asarray(part.inputs[IMAGE_INPUT])) for part in parts]

    def identity(self, all_rows: Columns, schema: Schema, test: Split) -> int:
        examples = all_rows[~all_rows.failed]
        labels = (" ".join(map(str, row)) for row in zip(*examples.targets.values(), strict=True))
        items = zip(examples.places, labels, examples.origins, strict=True)
        return checksum(f"{path.name} {path.stat().st_size} {label} {origin}" for path, label, origin in items)

    def _get_rows(self, columns: Columns) -> np.ndarray:
        """Return the index in `self.photos` of each row of `columns`."""
        return np.array([self.row_by_path[path] for path in columns.places], np.int64)


def _locate_images(columns: Columns, table: RawTable, spec: TableSpec | None) -> Columns:
    assert spec
    name = next(column.name for column in spec.select("input") if column.input_name == IMAGE_INPUT)
    labels = next(iter(columns.targets.values()), None)
    columns.places, problems = find_images(columns.inputs[IMAGE_INPUT], name, table.path, labels)
    columns.inputs[IMAGE_INPUT] = columns.places
    for problem in set(problems) - {""}:
        columns.fail(problems == problem, problem)
    return columns


def _align_with_first(part: Columns, first: Columns) -> Columns:
    """Let a directory join the rows of a table, or the reverse, where both have only images and one target."""
    if part.inputs.keys() != first.inputs.keys() or len(part.targets) != len(first.targets):
        raise UsageError(
            "data.path, data.val_path and data.test_path must have the same columns, but one is a directory and "
            "another is a table with further columns. Give a table for each, or add those columns to data.ignore."
        )
    groups = part.groups if part.groups is not None or first.groups is None else np.full(len(part), "", object)
    return replace(part, targets=dict(zip(first.targets, part.targets.values(), strict=True)), groups=groups)


def _fit_feature_field(train: Columns, reading: Reading) -> dict[str, Input]:
    kinds = reading.table_spec.feature_kinds if reading.table_spec else {}
    return {FEATURES_INPUT: Table.fit(train.inputs[FEATURES_INPUT], kinds)} if kinds else {}


def _with_pixels(columns: Columns, pixels: Any) -> Columns:
    return replace(columns, inputs=columns.inputs | {IMAGE_INPUT: pixels})
