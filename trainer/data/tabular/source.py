"""`data=table`: a row for each example."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainer.data.io.raw_table import RawTable
from trainer.data.reading import Reading
from trainer.data.splits import Rows, split_rows
from trainer.data.storage import Split, checksum
from trainer.data.tabular.base_source import TabularSource, hash_rows, is_total_row, read_unlabelled_table, to_list
from trainer.data.tabular.leakage import detect_target_leakage, hash_duplicate_rows
from trainer.data.tabular.media import decode_image_columns, fit_media_fields
from trainer.data.tabular.novelty import flag_novel_values
from trainer.data.tabular.spec import FEATURES_INPUT, DeclaredType, TableOverrides
from trainer.errors import UsageError, summarise
from trainer.schema import Columns, Input, Schema, Table
from trainer.values import DateOrder, DecimalMark, Names, Splitting

SAMPLED_ROWS = 1000


@dataclass(kw_only=True)
class TableFile(TabularSource):
    """Gives the input `rows` for numbers, dates and categories, and an input for each column of texts or images."""

    gives = "table"
    max_hashed_rows = 100_000  # hashing a million rows would take as long as reading them

    ignore: Names | None = None
    numbers: Names | None = None
    categories: Names | None = None
    dates: Names | None = None
    texts: Names | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def get_overrides(self, table: RawTable, reading: Reading) -> TableOverrides:
        requirements = reading.requirements
        if self.texts and not requirements.text_encoder:
            raise UsageError("data.texts needs a model that reads free text, which is model=ensemble.")
        settings: dict[DeclaredType, Names | None] = {
            "number": self.numbers,
            "category": self.categories,
            "date": self.dates,
            "text": self.texts,
        }
        encoders = {"text": requirements.text_encoder, "image": requirements.image_encoder}
        return self.build_overrides(
            to_list(self.target),
            ignored=to_list(self.ignore),
            types={name: declared_type for declared_type, names in settings.items() for name in to_list(names)},
            accepted_types=[declared_type for declared_type, encoder in encoders.items() if encoder],
            fixed_inputs=reading.pretrained_spec.select("input") if reading.pretrained_spec else (),
        )

    def read(self, given: Any, reading: Reading) -> Iterator[Columns]:
        if reading.labelled:
            table, columns = self.read_labelled_table(given, reading)
            decode_image_columns(columns, table, reading)
            if reading.purpose == "train":
                columns.digests = self._hash_rows(table)
            yield columns
            return
        assert reading.table_spec
        for table, columns in read_unlabelled_table(given, reading.table_spec, reading):
            decode_image_columns(columns, table, reading)
            flag_novel_values(columns, table, reading)
            yield columns

    def _hash_rows(self, table: RawTable) -> np.ndarray:
        """Return a hash of each row; in a long table, of evenly spaced rows only."""
        if len(table) <= self.max_hashed_rows:
            return hash_rows(table)
        is_sampled = np.arange(len(table)) % (len(table) // SAMPLED_ROWS) == 0
        digests = np.zeros(len(table), np.uint64)
        digests[is_sampled] = hash_rows(table.select_rows(is_sampled))
        return digests

    def read_all(self, reading: Reading) -> Columns:
        return self.finish_reading(super().read_all(reading), reading)

    def copies(self, all_rows: Columns, reading: Reading) -> np.ndarray | None:
        texts = [values for values in all_rows.inputs.values() if getattr(values, "ndim", 0) == 1]
        images = [values for values in all_rows.inputs.values() if getattr(values, "ndim", 0) == 4]
        columns = [*all_rows.inputs.get(FEATURES_INPUT, {}).values(), *texts]
        columns = columns or [np.array([checksum([image]) for image in pixels]) for pixels in images]
        return hash_duplicate_rows(columns, all_rows.targets.values())

    def split_examples(self, examples: Columns, splitting: Splitting, reading: Reading) -> Rows:
        copies = self.copies(examples, reading)
        return split_rows(examples, self.strata(examples), copies, splitting, reading, drawn_alone=True)

    def split(self, all_rows: Columns, splitting: Splitting, reading: Reading) -> list[Columns]:
        parts = super().split(all_rows, splitting, reading)
        warnings, reading.entity_columns = detect_target_leakage(*parts[:2])
        reading.cautions += warnings
        return parts

    def fit_inputs(self, train: Columns, reading: Reading) -> dict[str, Input]:
        assert reading.table_spec
        kinds = reading.table_spec.feature_kinds
        fields: dict[str, Input] = {FEATURES_INPUT: Table.fit(train.inputs[FEATURES_INPUT], kinds)} if kinds else {}
        fields |= fit_media_fields(train, reading)
        if not any(field.shape[0] for field in fields.values()):
            raise UsageError(
                f"No category of {summarise(list(kinds))} occurs twice, so there is nothing to learn from."
            )
        return fields

    def identity(self, all_rows: Columns, schema: Schema, test: Split) -> int:
        return checksum([*all_rows.targets, all_rows.digests[~is_total_row(all_rows)]])
