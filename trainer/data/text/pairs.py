"""`data=pairs`: a sentence, a tab and its translation on each line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from trainer.data.io.table import TABLE_SUFFIXES
from trainer.data.io.text import remove_cell_quotes
from trainer.data.reading import Purpose, Reading
from trainer.data.storage import Split, checksum
from trainer.data.text.sentences import WordSource, lengths
from trainer.errors import UsageError
from trainer.schema import Columns, Ragged, Schema, Sentence, Target, Text, objects, tokens
from trainer.schema.text import EDGE, PAD
from trainer.values import Count

QUOTED = re.compile(r'"((?:[^"]|"")*(?:""|,)(?:[^"]|"")*)"')  # as a spreadsheet saves a cell with a quote or a comma
NO_PAIR = "a sentence, a tab and its translation are needed"


@dataclass(kw_only=True)
class Pairs(WordSource):
    """Sources are read as words. Targets are written in word pieces, which spell any word with few outputs."""

    gives = "pairs"

    reverse: bool = False
    pieces: Count = 3000

    def adapt(self, inputs: dict[str, Any]) -> dict[str, Any]:
        raise UsageError("model.start_from can't be used with data=pairs, whose word pieces are learned anew.")

    def read_file(self, path: Path, reading: Reading) -> Iterator[Columns]:
        """Read the pairs; to predict, only the source of a line that holds one."""
        if not reading.labelled and path.suffix.lower() in TABLE_SUFFIXES - {".tsv"}:
            return super().read_file(path, reading)
        rows = (self._cells(line) for line in remove_cell_quotes(self.lines(path, reading)))
        if not reading.labelled:
            return self.read_sentences((cells[0] for cells in rows), reading)
        numbered = {number: cells for number, cells in enumerate(rows, 1) if any(cells)}
        pairs = [cells if len(cells) == 2 and all(cells) else ["", ""] for cells in numbered.values()]
        sources, references = (objects([pair[side] for pair in pairs]) for side in (0, 1))
        columns = Columns({"tokens": sources}, {"translation": references}, places=np.array(list(numbered), int))
        columns.fail(references == "", NO_PAIR)
        if columns.failed.sum() * 11 > len(columns) or not pairs:
            raise UsageError(f"{path.name}, line {min(columns.places[columns.failed], default=1)}: {NO_PAIR}.")
        return iter([replace(self.tokenised(columns, reading), names=columns.inputs["tokens"])])

    def _cells(self, line: str) -> list[str]:
        cells = [" ".join(cell.split()) for cell in line.split("\t")[:2]]
        cells = [match[1].replace('""', '"') if (match := QUOTED.fullmatch(cell)) else cell for cell in cells]
        return cells[::-1] if self.reverse else cells

    def strata(self, whole: Columns) -> np.ndarray:
        return np.zeros(len(whole))

    def fit_targets(self, train: Columns, whole: Columns, reading: Reading) -> tuple[Target, ...]:
        references, text = train.targets["translation"], Text("piece", self.blank.max_length)
        text = text.fitted(map(text.split, references), self.pieces)
        counts = np.array([len(text.indices(text.split(reference))) for reference in references])
        self.note_cut(np.maximum(counts, lengths(train)), reading)
        tokenizer = _tokenizer("".join(references[:: len(references) // 2000 + 1]))
        return (Sentence("translation", float(counts.clip(max=text.max_length).mean() + 1), text, tokenizer),)

    def store(self, columns: Columns, schema: Schema, purpose: Purpose) -> Split:
        """Give the model a second input for teacher forcing: the translation so far, which begins with EDGE."""
        split, target = super().store(columns, schema, purpose), cast(Sentence, schema.targets[0])
        references = columns.targets.get("translation", [""] * len(columns))
        written = Ragged([[EDGE, *target.pieces(reference)] if reference else [EDGE] for reference in references], PAD)
        split.inputs.append(written)
        return split

    def identity(self, whole: Columns, schema: Schema, test: Split) -> int:
        return checksum([*whole.targets["translation"], *map(" ".join, whole.inputs["tokens"])])


def _tokenizer(sample: str) -> str:
    """Choose how BLEU counts: words between spaces, or characters where a script has none."""
    for name, script in (("char", tokens.KANA + tokens.HANGUL + tokens.SOUTHEAST_ASIAN), ("zh", tokens.HAN)):
        if len(re.findall(f"[{script}]", sample)) > 0.2 * len(sample):
            return name
    return "13a"
