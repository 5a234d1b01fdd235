"""A table's columns of free text and of images, each of which is an input of its own."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from trainer.data.images.decode import Frame, any_size, decode_or_explain
from trainer.data.images.finder import find_images
from trainer.data.io.raw_table import RawTable
from trainer.data.reading import Reading
from trainer.data.tabular.parsers import ImageParser, TextParser
from trainer.data.tabular.spec import ColumnSpec
from trainer.schema import Columns, Image, Input, Subwords

MAX_TOKENS = 256


def decode_image_columns(columns: Columns, table: RawTable, reading: Reading) -> None:
    """Replace each column of paths by (N, H, W, C) pixels. A row whose image can't be read gets a blank one."""
    for spec in _select_inputs(reading, ImageParser):
        cells = columns.inputs[spec.input_name]
        field = reading.inputs.get(spec.input_name) or _build_image_field(reading)
        columns.inputs[spec.input_name], problems = _decode_images(cells, spec.name, table.path, field)
        is_blank = (problems != "") & (cells != "")
        if reading.labelled and is_blank.any():
            example = f"{cells[is_blank][0]}: {problems[is_blank][0]}"
            reading.notes.append(f"Blank photos in '{spec.name}': {is_blank.sum():,}, such as {example}.")
        elif not reading.labelled:
            is_blank &= columns.problems == ""
            columns.problems[is_blank] = [
                f"the photo in '{spec.name}' is left out: {why}" for why in problems[is_blank]
            ]


def fit_media_fields(train: Columns, reading: Reading) -> dict[str, Input]:
    fields: dict[str, Input] = {}
    for spec in _select_inputs(reading, TextParser):
        if isinstance(spec.parser, ImageParser):
            fields[spec.input_name] = _build_image_field(reading)
        else:
            encoder = str(reading.requirements.text_encoder)
            texts = train.inputs[spec.input_name]
            fields[spec.input_name] = Subwords.fit(texts, encoder, MAX_TOKENS, "model.text_encoder=null")
    return fields


def _select_inputs(reading: Reading, parser_class: type) -> list[ColumnSpec]:
    assert reading.table_spec
    return [spec for spec in reading.table_spec.select("input") if isinstance(spec.parser, parser_class)]


def _build_image_field(reading: Reading) -> Image:
    return Image.for_timm(str(reading.requirements.image_encoder))


def _decode_images(cells: np.ndarray, name: str, table_path: Path, field: Image) -> tuple[np.ndarray, np.ndarray]:
    frame = Frame.of(field)
    pixels = np.zeros((len(cells), frame.height, frame.width, frame.channels), np.uint8)
    paths, problems = find_images(cells, name, table_path)

    def decode_row(row: int) -> None:
        pixels[row], problems[row] = decode_or_explain(paths[row], frame)

    with ThreadPoolExecutor(os.cpu_count()) as pool, any_size():
        list(pool.map(decode_row, np.flatnonzero(problems == "").tolist()))
    return pixels, problems
