"""The words that weigh most: each is taken out of its text, and the change in the answer is its weight."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from trainer.data.storage import Split
from trainer.errors import UsageError
from trainer.inference.explain.base import BARS, PANELS, Explainer, weightiest
from trainer.schema import Columns, FigureData, Ragged
from trainer.schema import tokens as cutting

PASSAGE = 32  # tokens. A text is read once for each of its words, so a long one is weighed in parts
DOUBT = 2  # texts without any effect that each word's mean counts in, so that one odd text doesn't put it on top
MOST_LISTED = 100  # words for each class


class WordExplainer(Explainer):
    most_inputs, most_tokens = 100, 15_000

    def of_held_out(self, split: Split) -> list[FigureData]:
        seen = defaultdict(list)
        for passage in self._passages(split):
            for word, weights in self._weigh(passage)[1].items():
                seen[word].append(weights)
        if not seen:
            return []
        words, means = (
            list(seen),
            torch.stack([torch.stack(each).sum(0) / (len(each) + DOUBT) for each in seen.values()]),
        )
        table, panels = [], []
        for side, weights in self._sides(means).items():
            ranked = [index for index in weights.argsort(descending=True)[:MOST_LISTED].tolist() if weights[index] > 0]
            bars = [(words[index], round(weights[index].item(), 4)) for index in ranked]
            table += [{"word": word, "towards": side, "weight": one, "texts": len(seen[word])} for word, one in bars]
            panels.append((side if self.task.target.continuous else f"{self.task.target.name}: {side}", bars[:BARS]))
        title = "the words that weigh most for each answer, on held-out texts"
        return [FigureData("words", {"panels": panels[: 2 * PANELS], "title": title}, table)]

    def of_inputs(self, columns: Columns) -> list[FigureData]:
        table, panels = [], []
        for row, tokens in enumerate(map(self.split, columns.names)):
            outputs, weighed = self._weigh(tokens[: self.field.max_length])
            weights = {word: round(each[outputs.argmax()].item(), 4) for word, each in weighed.items()}
            about = {"text": str(columns.name(row))[:200], "prediction": self.task.spell_outputs(outputs)[0]}
            table += [
                about | {"word": word, "weight": weights[word]}
                for word in sorted(weights, key=lambda word: -weights[word])
            ]
            shown = about["text"] if weights else f"no known word in {about['text']}"
            panels.append((f"{self.captions(outputs)[0]}: {shown}", weightiest(weights)))
        if not table:
            raise UsageError("The model knows none of these words.")
        title = "how far each word speaks for the answer, or against it"
        return [FigureData("words", {"panels": panels[:PANELS], "title": title}, table)]

    def split(self, text: str) -> list[str]:
        return self.field.split(text)

    def knows(self, word: str) -> bool:
        return self.field.hashing or self.field.knows(word)

    def encode(self, texts: list[list[str]]) -> Ragged:
        return self.field.encode(texts)

    def _passages(self, split: Split) -> Iterator[list[str]]:
        room = self.most_tokens
        for row in np.random.RandomState(0).permutation(len(split)).tolist():
            tokens = self.split(split.columns.name(row))[: self.field.max_length]
            yield from (tokens[start : start + PASSAGE] for start in range(0, len(tokens), PASSAGE))
            if (room := room - len(tokens)) <= 0:
                return

    def _weigh(self, tokens: list[str]) -> tuple[Tensor, dict[str, Tensor]]:
        """Return a text's (1, outputs), and by how much each word that the model knows raises the evidence."""
        words = [word for word in dict.fromkeys(tokens) if self.knows(word)]
        texts = [tokens, *([token for token in tokens if token != word] for word in words)]
        outputs = self.outputs_of_stored(self.encode(texts).batch(torch.arange(len(texts))))
        evidence = self.task.evidence(outputs)
        return outputs[:1], dict(zip(words, evidence[0] - evidence[1:], strict=True))

    def _sides(self, means: Tensor) -> dict[str, Tensor]:
        """Return the words' weights for each answer that they can speak for, the commonest first."""
        target = self.task.target
        if target.continuous:
            return {f"higher {target.name}": means[:, 0], f"lower {target.name}": -means[:, 0]}
        return {target.classes[index]: means[:, index] for index in self.task.counts.argsort(descending=True).tolist()}


class SubwordExplainer(WordExplainer):
    """Takes out whole words, and leaves what remains to the encoder's tokenizer. Each costs a pass through it."""

    most_inputs, most_tokens = 20, 1200

    def split(self, text: str) -> list[str]:
        return cutting.words(text)

    def knows(self, word: str) -> bool:
        return True

    def encode(self, texts: list[list[str]]) -> Ragged:
        return self.field.encode([cutting.joined(words) for words in texts])
