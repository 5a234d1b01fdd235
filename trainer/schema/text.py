"""Text as a model's input."""

import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Literal, Self

import torch
from torch import Tensor

from trainer.schema import tokens
from trainer.schema.field import Input
from trainer.schema.ragged import Ragged

Unit = Literal["word", "char", "spelled", "piece"]

PAD, OTHER, EDGE = 0, 1, 2  # EDGE begins and ends a sentence that a model writes
RESERVED = 3
BUCKETS, MOST_TRIGRAMS = 1 << 14, 16


@dataclass(frozen=True)
class Text(Input):
    """Tokens as indices into a vocabulary; or, if `hashing`, each as several indices that its trigrams hash to.

    Attributes:
        unit: Folded words; characters; words spelled with their case and spacing; or pieces of such words.
        max_length: Tokens past this many are cut.
    """

    kind = "text"
    free_axes = ("batch", "length")

    unit: Unit
    max_length: int
    vocabulary: list[str] = field(default_factory=list)
    hashing: bool = False

    def fitted(self, sentences: Iterable[Sequence[str]], size: int) -> Self:
        """Return a copy with a vocabulary. Words seen once are left to OTHER, which thereby learns unseen words."""
        counts = Counter(chain.from_iterable(sentences))
        if self.unit == "piece":
            return replace(self, vocabulary=tokens.learn_pieces(counts, size))
        common = [token for token, count in counts.most_common(size) if count > 1 or self.unit == "char"]
        return replace(self, vocabulary=[] if self.hashing else common)

    @property
    def size(self) -> int:
        return RESERVED + (BUCKETS if self.hashing else len(self.vocabulary))

    @property
    def shape(self) -> tuple[int]:
        """The shape of a bag of words."""
        return (self.size,)

    def describe(self) -> str:
        units = {"char": "characters", "piece": "word pieces"}.get(self.unit, "words")
        return "words by their trigrams" if self.hashing else f"text of {len(self.vocabulary):,} {units}"

    def split(self, text: str) -> list[str]:
        if self.unit == "word":
            return tokens.words(text)
        text = unicodedata.normalize("NFC", text)
        return list(text) if self.unit == "char" else tokens.spelled(f" {text}" if self.unit == "piece" else text)

    def metadata(self) -> dict[str, Any]:
        vocabulary = ["<pad>", "<other>", "<edge>", *self.vocabulary]
        return {"vocabulary": vocabulary, "unit": self.unit, "hashing": self.hashing}

    def encode(self, values: Sequence[Sequence[str]]) -> Ragged:
        """Return the sentences, cut to `max_length`. An empty one is a single unknown token."""
        if not self.hashing:
            return Ragged([self.indices(sentence)[: self.max_length] or [OTHER] for sentence in values], PAD)
        rows: dict[str, int] = {}
        indices = [[rows.setdefault(word, len(rows) + 1) for word in one[: self.max_length] or [""]] for one in values]
        return Ragged(indices, PAD, torch.tensor([[PAD] * MOST_TRIGRAMS, *map(self.hashed, rows)]))

    def example(self, count: int, length: int, random: torch.Generator) -> Tensor:
        shape = (count, length, MOST_TRIGRAMS) if self.hashing else (count, length)
        made_up = torch.randint(OTHER, self.size, shape, generator=random)
        made_up[1:, 1 + length // 2 :] = PAD
        return made_up

    def misfit(self, values: Sequence[Sequence[str]]) -> str | None:
        known = [self.hashing or self.knows(token) for sentence in values[:2000] for token in sentence[:2000]]
        return f"it knows {sum(known) / len(known):.0%} of the tokens" if sum(known) < len(known) / 2 else None

    def preview(self, inputs: Tensor) -> Tensor | str:
        return super().preview(inputs) if self.hashing else "\n".join(map(self.decode, inputs[:8].tolist()))

    def indices(self, sentence: Sequence[str]) -> list[int]:
        """Look one sentence's tokens up in the vocabulary."""
        if self.unit == "piece":
            return [index for word in sentence for index in self._pieces(word)]
        return list(map(self._index.get, sentence, repeat(OTHER)))

    def knows(self, token: str) -> bool:
        return token in self._index

    def hashed(self, word: str) -> list[int]:
        """Return the padded indices of the word and of its trigrams (Huang et al., 2013, on DSSM)."""
        parts = [f"<{word}>", *tokens.trigrams(word)][:MOST_TRIGRAMS]
        indices = [RESERVED + zlib.crc32(part.encode(errors="replace")) % BUCKETS for part in parts]
        return indices + [PAD] * (MOST_TRIGRAMS - len(indices))

    def decode(self, indices: Iterable[int]) -> str:
        known = (self.vocabulary[index - RESERVED] for index in indices if index >= RESERVED)
        return (" " if self.unit == "word" else "").join(known)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.vocabulary, RESERVED)}

    @cached_property
    def _spellings(self) -> dict[str, list[int]]:
        return {}

    def _pieces(self, word: str) -> list[int]:
        if word not in self._spellings:
            self._spellings[word] = [self._index.get(piece, OTHER) for piece in tokens.split_into(word, self._index)]
        return self._spellings[word]
