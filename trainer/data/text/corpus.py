"""`data=corpus`: any text, of which each token is predicted from those before it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast

import torch

from trainer.data.io.text import read_lines
from trainer.data.reading import Purpose, Reading
from trainer.data.storage import Split, Stream, checksum
from trainer.data.text.sentences import TextSource
from trainer.errors import UsageError
from trainer.schema import Columns, NextToken, Schema, Target, Text, objects
from trainer.values import Count, Splitting

SCORED_LENGTHS = 8  # a scored stretch is this many times longer, so that few tokens lack their context


@dataclass(kw_only=True)
class Corpus(TextSource):
    """A file to learn from or to score is one row. Its end is the test split, and what comes before that validation."""

    gives = "corpus"

    unit: Literal["char", "word"] = "char"
    length: Count = 128

    @property
    def blank(self) -> Text:
        return Text("char" if self.unit == "char" else "spelled", self.length)

    def read_file(self, path: Path, reading: Reading) -> Iterator[Columns]:
        if not reading.labelled:
            return super().read_file(path, reading)
        text = "\n".join(read_lines(path, reading)).strip()
        columns = self.tokenised(Columns({"tokens": objects([text])}, places=objects([path])), reading)
        if len(columns.inputs["tokens"][0]) < 2:
            raise UsageError(f"{path.name} has too few tokens.")
        return iter([columns])

    def split(self, whole: Columns, splitting: Splitting, reading: Reading) -> list[Columns]:
        if splitting.folds:
            raise UsageError("A corpus is split by position, so it has no folds.")
        parts = dict(zip(whole.origins, whole.inputs["tokens"], strict=True))
        total = len(parts["train"])
        for origin, share in (("test", splitting.test_size), ("val", splitting.val_size)):
            if share and origin not in parts:
                edge = max(0, len(parts["train"]) - round(share * total))
                parts["train"], parts[origin] = parts["train"][:edge], parts["train"][edge:]
        if len(parts["train"]) < 64 or min(map(len, parts.values())) < 2:
            raise UsageError(f"The text has {total} tokens, too few to learn from and to hold some out.")
        length = reading.layout["length"] = min(self.blank.max_length, len(parts["train"]) // 16)
        train, val, test = parts["train"], parts.get("val", []), parts["test"]
        if splitting.limit:
            most = splitting.limit * length + 1
            train, val, test = train[: most + length], val[:most], test[:most]
        reading.details["tokens"] = f"{len(train):,} train, {len(val):,} validation, {len(test):,} test"
        return [Columns({"tokens": objects([tokens] if len(tokens) else [])}) for tokens in (train, val, test)]

    def splits_may_differ(self, whole: Columns) -> bool:
        return True

    def fit_targets(self, train: Columns, whole: Columns, reading: Reading) -> tuple[Target, ...]:
        return (NextToken("next", reading.layout["length"], reading.inputs["tokens"].size),)

    def store(self, columns: Columns, schema: Schema, purpose: Purpose) -> Split:
        field, target, texts = schema.input, cast(NextToken, schema.targets[0]), columns.inputs["tokens"]
        if purpose == "predict":  # what comes next follows from a text's end, so a long one loses its beginning
            ends = objects([tokens[-field.max_length :] for tokens in texts])
            return super().store(replace(columns, inputs={"tokens": ends}), schema, purpose)
        tokens, length = torch.tensor(field.indices(texts[0])), int(target.per_example)
        length = length if purpose == "train" else min(SCORED_LENGTHS * length, len(tokens) - 1)
        return Stream(tokens, target.encode(tokens), columns, length, training=purpose == "train")

    def identity(self, whole: Columns, schema: Schema, test: Split) -> int:
        """Include the vocabulary's size, since a loss for each word compares only with one over the same words."""
        return checksum([*whole.names, schema.input.unit, str(schema.input.size)])
