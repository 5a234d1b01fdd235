"""`data=text`: a class or a number for each text."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from trainer.data.io.raw_table import RawTable
from trainer.data.listing import Item, for_testing, list_folder, match_case
from trainer.data.reading import Reading
from trainer.data.storage import Split, checksum
from trainer.data.tabular.base_source import TabularSource, is_total_row, to_list
from trainer.data.tabular.infer_targets import choose_target, find_text_columns
from trainer.data.tabular.spec import TableOverrides
from trainer.data.text.sentences import TEXT_INPUT, WordSource, lengths
from trainer.errors import UsageError
from trainer.schema import Columns, Input, Schema, Subwords, objects
from trainer.values import Names


@dataclass(kw_only=True)
class Documents(WordSource, TabularSource):
    """A table with columns of text, which are concatenated; or a directory of .txt files for each class."""

    gives = "text"

    text: Names | None = None

    def get_declared_names(self) -> list[str]:
        return [*to_list(self.text), *to_list(self.target)]

    def get_overrides(self, table: RawTable, reading: Reading) -> TableOverrides:
        targets = [table[name].name for name in to_list(self.target)]
        candidates = [name for name in table.columns if name not in targets]
        texts = [table[name].name for name in to_list(self.text)] or find_text_columns(table, candidates, bool(targets))
        if not texts or set(texts) & set(targets):
            raise UsageError("data.text and data.target must be different columns.")
        return self.build_overrides(
            targets or [choose_target(table, [name for name in candidates if name not in texts])],
            types=dict.fromkeys(texts, "text"),
            input_names=dict.fromkeys(texts, TEXT_INPUT),
            unused_reason="not in data.text; data=table uses every column",
        )

    def read_all(self, reading: Reading) -> Columns:
        reading.layout["files"] = self.files["train"].is_dir()
        if reading.layout["files"]:
            self.refuse_split_columns()
            listings = (self.list_directory(path, split_name, reading.notes) for split_name, path in self.files.items())
            all_rows = self._read_items(match_case([item for items in listings for item in items]), reading)
        else:
            all_rows = self.finish_reading(super().read_all(reading), reading)
        self.note_cut(lengths(all_rows), reading)
        return all_rows

    def list_directory(self, directory: Path, split_name: str, notes: list[str]) -> list[Item]:
        return list_folder(directory, split_name, {".txt"}, notes)

    def read_file(self, path: Path, reading: Reading) -> Iterator[Columns]:
        if reading.labelled and path.is_dir():
            items = for_testing(list_folder(path, "train", {".txt"}, reading.notes), reading.notes)
            yield self._read_items(items, reading)
        elif reading.labelled:
            reading.table_spec = self.get_table_spec(reading) if reading.targets else reading.table_spec
            yield self.tokenised(self.read_labelled_table(path, reading)[1], reading)
        elif reading.layout["files"] and path.suffix.lower() == ".txt":
            yield self.read_documents([path], reading)
        else:
            yield from super().read_file(path, reading)

    def tokenised(self, columns: Columns, reading: Reading) -> Columns:
        """Also keep the texts as the input `text`, for a pretrained encoder's own tokenizer."""
        columns = super().tokenised(columns, reading)
        columns.inputs["text"] = columns.names
        return columns

    def fit_inputs(self, train: Columns, reading: Reading) -> dict[str, Input]:
        encoder = reading.requirements.text_encoder
        if not encoder:
            return super().fit_inputs(train, reading)
        texts = train.inputs["text"]
        return {"text": Subwords.fit(texts, encoder, self.max_length, "model=lstm").with_grams(texts)}

    def identity(self, all_rows: Columns, schema: Schema, test: Split) -> int:
        examples = all_rows[~is_total_row(all_rows)]
        targets = ("\n".join(map(str, values)) for values in examples.targets.values())
        return checksum([*map(" ".join, examples.inputs[TEXT_INPUT]), *targets])

    def _read_items(self, items: list[Item], reading: Reading) -> Columns:
        paths, labels, split_names = zip(*items, strict=True)
        columns = self.read_documents(paths, reading)
        columns.targets[reading.targets[0].name if reading.targets else "label"] = objects(labels)
        columns.origins = objects(split_names)
        return columns
