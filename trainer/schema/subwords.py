"""A text as the input of a pretrained encoder."""

import base64
import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from trainer.errors import plural
from trainer.hub import ModelRepository
from trainer.schema.field import Input
from trainer.schema.ragged import Ragged
from trainer.schema.tokens import words

PADDING = -1
ENGLISH_ENCODER, QUICK_ENGLISH_ENCODER = "intfloat/e5-base-v2", "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MUCH_TEXT = 1_000_000  # characters, which take the larger English encoder about five minutes on two cores
# Common in English and in no other language. They are a fifth of its running text.
ENGLISH = re.compile("the|and|of|to|it|my|this|that|with|you|for|not|have|but|what|how")
BUCKETS, MOST_GRAMS = 1 << 20, 50_000


@dataclass(frozen=True)
class Subwords(Input):
    """The indices of an encoder's own tokenizer, as (N, L), padded with PADDING.

    Attributes:
        encoder: Its name on the hub, or its folder.
        config: What its `config.json` holds.
        tokenizer: Its `tokenizer.json`, compressed.
        grams: The `gram_buckets` that several training texts have.
        weights: Their inverse document frequencies.
        revision: The hub commit of all the encoder's files; None for a directory.
    """

    kind = "subwords"
    free_axes = ("batch", "length")

    encoder: str
    config: dict[str, Any]
    tokenizer: str = field(repr=False)
    max_length: int
    grams: list[int] = field(default_factory=list, repr=False)
    weights: list[float] = field(default_factory=list, repr=False)
    revision: str | None = None

    @classmethod
    def fit(cls, texts: Sequence[str], encoder: str, max_length: int, instead: str) -> Self:
        encoder = choose_encoder(texts) if encoder == "auto" else encoder
        repository = ModelRepository(encoder, instead)
        config = json.loads(repository.fetch_file("config.json").read_bytes())
        tokenizer_json = repository.fetch_file("tokenizer.json").read_bytes()
        packed_tokenizer = base64.b64encode(zlib.compress(tokenizer_json, 1)).decode()
        max_length = min(max_length, config.get("max_position_embeddings", 514) - 2)
        return cls(encoder, config, packed_tokenizer, max_length, revision=repository.revision)

    def with_grams(self, texts: Sequence[str]) -> Self:
        """Return a copy that knows the tokens, and the pairs of tokens, that several of the texts have."""
        encoded, counts = self.encode(texts), np.zeros(BUCKETS + 1)
        for rows in torch.arange(len(texts)).split(1024):
            buckets = gram_buckets(encoded.batch(rows)).numpy()
            counts += np.bincount(np.concatenate([np.unique(one) for one in buckets]), minlength=BUCKETS + 1)
        common = np.argsort(-counts[:BUCKETS], kind="stable")[:MOST_GRAMS]
        grams = np.sort(common[counts[common] > 1])
        weights = np.log((1 + len(texts)) / (1 + counts[grams])) + 1
        return replace(self, grams=grams.tolist(), weights=weights.round(3).tolist())

    @property
    def shape(self) -> tuple[int]:
        return (self.max_length,)

    def describe(self) -> str:
        return f"text for {self.encoder}" + (f", with {plural(len(self.grams), 'n-gram')}" if self.grams else "")

    def metadata(self) -> dict[str, Any]:
        return {"tokenizer": json.loads(self._tokenizer.to_str()), "padding": PADDING}

    def encode(self, values: Sequence[str]) -> Ragged:
        texts = [text.encode(errors="replace").decode() for text in values]  # it takes no lone surrogates
        return Ragged([one.ids or [0] for one in self._tokenizer.encode_batch(texts)], PADDING)

    def example(self, count: int, length: int, random: torch.Generator) -> Tensor:
        length = min(length, self.max_length)
        made_up = torch.randint(5, self._tokenizer.get_vocab_size(), (count, length), generator=random)
        made_up[1:, 1 + length // 2 :] = PADDING
        return made_up

    def preview(self, inputs: Tensor) -> str:
        return "\n".join(self._tokenizer.decode([one for one in row if one != PADDING]) for row in inputs[:8].tolist())

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(zlib.decompress(base64.b64decode(self.tokenizer)).decode())
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.max_length)
        return tokenizer


def choose_encoder(texts: Sequence[str]) -> str:
    """Return a multilingual encoder; or, for English texts, the best English one that reads them in a few minutes."""
    sample = [word for text in texts[:: len(texts) // 1000 + 1] for word in words(text) if word.isalpha()]
    english = sum(bool(ENGLISH.fullmatch(word)) for word in sample) > 0.04 * len(sample)
    foreign = sum(not word.isascii() for word in sample) > 0.05 * len(sample)
    if foreign or not english:
        return MULTILINGUAL_ENCODER
    return QUICK_ENGLISH_ENCODER if sum(map(len, texts)) > MUCH_TEXT else ENGLISH_ENCODER


def gram_buckets(tokens: Tensor) -> Tensor:
    """Hash each of (N, L) tokens, and each pair of neighbours, to below BUCKETS. Padding gives BUCKETS itself."""
    pairs = (tokens[:, :-1] + 1) * 1_000_003 + tokens[:, 1:] * 7919
    real = torch.cat([tokens, tokens[:, 1:]], 1) != PADDING
    return (torch.cat([tokens, pairs], 1).abs() % BUCKETS).where(real, BUCKETS)
