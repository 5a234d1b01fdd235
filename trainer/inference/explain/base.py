"""The base class of explainers."""

import torch
from torch import Tensor

from trainer.data.storage import Split
from trainer.evaluation.evaluator import Evaluator
from trainer.inference.predictor import Predictor
from trainer.schema import Columns, FigureData
from trainer.schema.batch import CachedFeatures

PANELS, BARS = 6, 12  # of a figure, and of each of its panels


class Explainer:
    """Explains the models of one kind of input. This base shows only where a translator looks, or a tagger errs.

    Attributes:
        most_inputs: How many of a user's inputs it explains at once.
    """

    most_inputs = 0

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.model, self.task = predictor, predictor.evaluator.model, predictor.task.tasks[0]
        self.field, self.device = predictor.schema.input, predictor.feed.device
        self.evaluator = Evaluator(self.model, predictor.task, predictor.predicting_feed)

    def of_held_out(self, split: Split) -> list[FigureData]:
        figures = self.evaluator.figures(split, self.evaluator.result(split))
        return [figure for figure in figures if figure.name in ("attention", "mistakes")]

    def of_inputs(self, columns: Columns) -> list[FigureData]:
        return []

    def outputs(self, *inputs: Tensor | CachedFeatures) -> Tensor:
        """Return the first target's (N, outputs) for preprocessed inputs."""
        return self.predictor.task.split(self.model(*inputs))[0]

    @torch.no_grad()
    def outputs_of_stored(self, stored: Tensor, *features: Tensor) -> Tensor:
        """Return the same, on the CPU, for any number of rows of the first input, and of the others' features."""
        feed, outputs = self.evaluator.feed, []
        cached_indices = self.predictor.cached_indices
        for parts in zip(*(one.split(feed.batch_size) for one in (stored, *features)), strict=True):
            first, *rest = (part.to(self.device) for part in parts)
            other_inputs = (
                CachedFeatures(tensor) if index in cached_indices else tensor for index, tensor in enumerate(rest, 1)
            )
            outputs.append(self.outputs(feed.preprocess(0, first), *other_inputs).cpu())
        return torch.cat(outputs)

    def captions(self, outputs: Tensor) -> list[str]:
        """Return each answer, with its probability if it is a class."""
        answers = self.task.spell_outputs(outputs)
        if len(self.predictor.task.tasks) > 1:
            answers = [f"{self.task.target.name} {answer}" for answer in answers]
        if self.task.target.continuous:
            return answers
        return [
            f"{name} ({chance:.0%})" for chance, name in zip(self.task(outputs).amax(1).tolist(), answers, strict=True)
        ]


def weightiest(weights: dict[str, float]) -> list[tuple[str, float]]:
    """Return the bars of one panel: the largest weights of either sign, from the highest down."""
    return sorted(sorted(weights.items(), key=lambda pair: -abs(pair[1]))[:BARS], key=lambda pair: -pair[1])
