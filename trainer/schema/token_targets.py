"""Targets with an answer at each token: tags, the next token, and a whole sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from trainer.schema.batch import MISSING
from trainer.schema.field import Target
from trainer.schema.ragged import Ragged
from trainer.schema.text import EDGE, Text


@dataclass(frozen=True)
class TokenTarget(Target):
    """`per_example` is the mean number of answers in a training example."""

    per_token = True

    per_example: float


@dataclass(frozen=True)
class Tags(TokenTarget):
    """A class for each token."""

    kind = "tags"

    classes: list[str]

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def spans(self) -> bool:
        """Whether the tags mark spans, as B-city, I-city and O do."""
        marks = [tag for tag in self.classes if tag != "O"]
        well_formed = all(tag[0] in "BIESLUM" and tag[1:2] in ("-", "_", "") for tag in marks)
        return well_formed and any(tag[0] in "BI" for tag in marks)

    @staticmethod
    def continues(before: str, tag: str) -> bool:
        """Return whether two tags in a row belong to one span, by the rules of the CoNLL scorer and seqeval."""
        return before[0] in "BIM" and tag[0] in "IELM" and before[2:] == tag[2:]

    def describe(self) -> str:
        return f"{self.outputs} tags that mark spans" if self.spans else f"{self.outputs} tags"

    def metadata(self) -> dict[str, Any]:
        return {"classes": self.classes}

    def encode(self, values: Sequence[Sequence[str]]) -> Ragged:
        index = {tag: position for position, tag in enumerate(self.classes)}
        return Ragged([[index[tag] for tag in tags] for tags in values], MISSING)


@dataclass(frozen=True)
class NextToken(TokenTarget):
    """At each position of the input, the token that follows, which is one of `size`."""

    kind = "next_token"
    causal = True

    size: int

    @property
    def outputs(self) -> int:
        return self.size

    def describe(self) -> str:
        return "the next one"

    def encode(self, values: Any) -> Any:
        """Return the encoded input without its first token."""
        return values[1:]


@dataclass(frozen=True)
class Sentence(TokenTarget):
    """A sentence that the model writes. `tokenizer` is the one of sacrebleu's that suits its script."""

    kind = "sentence"
    predict_batch_size = 512  # it is written a token at a time, and each step has its overhead

    text: Text
    tokenizer: str

    @property
    def outputs(self) -> int:
        return self.text.size

    def describe(self) -> str:
        return self.text.describe()

    def example_inputs(self, count: int, length: int, random: torch.Generator) -> list[torch.Tensor]:
        return [self.text.example(count, length, random)]

    def pieces(self, sentence: str) -> list[int]:
        return self.text.indices(self.text.split(sentence))[: self.text.max_length]

    def encode(self, values: Sequence[str]) -> Ragged:
        """Return each sentence's pieces, followed by EDGE."""
        return Ragged([[*self.pieces(sentence), EDGE] for sentence in values], MISSING)
