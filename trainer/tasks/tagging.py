"""A tag for each token."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainer.metrics import ACCURACY, F1, LOSS, PRECISION, RECALL, compute_precision_recall_f1
from trainer.schema import MISSING, Batch, FigureData, Schema, Scores, State, Tags, objects
from trainer.tasks.class_figures import class_figures
from trainer.tasks.task import Decoded, Decoding, Predictions
from trainer.tasks.tokens import TokenTask
from trainer.values import Loss


class Tagging(TokenTask):
    """Spans are found by the rules of the CoNLL scorer and seqeval, and count only if both ends and the type agree.

    A row's name is its list of words.
    """

    kinds: Tensor
    inside: Tensor
    continues: Tensor

    def __init__(self, target: Tags, schema: Schema, settings: Loss, counts: Tensor) -> None:
        super().__init__(target, schema, settings, counts)
        self.metrics = (LOSS, ACCURACY, PRECISION, RECALL, F1) if target.spans else (LOSS, ACCURACY)
        self.monitor = self.metrics[-1].name
        # One more tag, outside any span, stands for padding and for a sentence's surroundings.
        tags, self.outside = [*target.classes, "O"], target.outputs
        kinds = sorted({tag[2:] for tag in tags})
        self.register_buffer("kinds", torch.tensor([kinds.index(tag[2:]) for tag in tags]))
        self.register_buffer("inside", torch.tensor([tag[0] != "O" for tag in tags]))
        self.register_buffer("continues", torch.tensor([[Tags.continues(a, b) for b in tags] for a in tags]))

    def init_state(self) -> State:
        """Add counts of the tokens that are right, and of the spans that are right, predicted and true."""
        return super().init_state() | {"counts": torch.zeros(4, dtype=torch.int64)}

    def update(self, state: State, outputs: Tensor, targets: Tensor) -> None:
        super().update(state, outputs, targets)
        real, predicted = targets != MISSING, outputs.argmax(2)
        ours, theirs = (self._span_ends(tags.where(real, self.outside)) for tags in (predicted, targets))
        counts = predicted == targets, (ours == theirs) & (ours >= 0), ours >= 0, theirs >= 0
        state["counts"] += torch.stack([count.sum() for count in counts])

    def _span_ends(self, tags: Tensor) -> Tensor:
        """Return (N, L): at a span's last token a number for its start and its type, and elsewhere -1."""
        framed = F.pad(tags, (1, 1), value=self.outside)
        continued = self.continues[framed[:, :-1], framed[:, 1:]]  # from the token before
        positions = torch.arange(tags.shape[1], device=tags.device)
        starts = positions.where(~continued[:, :-1], 0).cummax(1).values
        return (starts * len(self.kinds) + self.kinds[tags]).where(self.inside[tags] & ~continued[:, 1:], -1)

    def compute(self, state: State) -> Scores:
        right, found, predicted, true = state["counts"].tolist()
        scores = {"loss": super().compute(state)["loss"], "accuracy": right / max(1, state["tokens"].item())}
        scores |= compute_precision_recall_f1(found, true, predicted)
        return {metric.name: scores[metric.name] for metric in self.metrics}

    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        """Return the tokens, their tags and spans, and the confidence of each sentence's least sure tag."""
        sentences, (chances, indices) = batch.columns.names[batch.rows.cpu().numpy()], values.max(2)
        pairs = zip(indices.tolist(), sentences, strict=True)
        tags = [[self.target.classes[index] for index in row[: len(words)]] for row, words in pairs]
        least = [min(row[: len(words) or 1]) for row, words in zip(chances.tolist(), sentences, strict=True)]
        columns = {"tokens": objects([" ".join(word.strip() or "_" for word in words) for words in sentences])}
        columns |= {"prediction": objects([" ".join(some) for some in tags]), "confidence": np.round(least, 6)}
        if self.target.spans:
            columns["spans"] = objects([_spell_spans(*pair) for pair in zip(sentences, tags, strict=True)])
        return columns

    def figures(self, predictions: Predictions) -> list[FigureData]:
        """Treat each token as an example, which is shown among its neighbours."""
        parts = []
        for rows, targets, outputs in predictions.batches:
            real = (targets != MISSING).nonzero(as_tuple=True)
            parts.append((rows[real[0]], real[1], targets[real], outputs[real]))
        rows, positions, targets, outputs = (torch.cat(column) for column in zip(*parts, strict=True))

        def name(token: int) -> str:
            words, at = predictions.columns.names[int(rows[token])], int(positions[token])
            return " ".join([*words[max(0, at - 4) : at], f"[{words[at]}]", *words[at + 1 : at + 5]])

        return class_figures(self.target, targets, outputs, name, lambda _: None)


def _spell_spans(words: Sequence[str], tags: list[str]) -> str:
    spans: list[list[str]] = []
    for word, before, tag in zip(words, ["O", *tags], tags, strict=False):
        if Tags.continues(before, tag):
            spans[-1].append(word)
        elif tag != "O":
            spans.append([f"{tag[2:] or 'span'}:", word])
    return "; ".join(map(" ".join, spans))
