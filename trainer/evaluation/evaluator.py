"""Scores finished weights, in one process, so that training and `evaluate` agree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from trainer.data.batches import BatchPreprocessor, EvalBatches
from trainer.data.storage import Split
from trainer.engine.distributed import DistributedContext
from trainer.engine.memory import release_freed_memory
from trainer.engine.scorer import Scorer
from trainer.metrics import critical_t, find_metric
from trainer.models.forecaster import build_baseline_model
from trainer.schema import Batch, FigureData, Scores, State
from trainer.tasks.multi import MultiTask
from trainer.tasks.task import Answers, Predictions

BLOCKS = 30
MOST_KEPT = 20_000_000  # outputs
LARGE_BATCH = 4 << 20  # bytes. Below this, releasing memory costs more time than it is worth
MOST_DRAWN = 4  # targets


@dataclass(frozen=True)
class Result:
    """A split's scores. `answers` has a list for each target: of the whole split, or of part of a very large one."""

    scores: Scores
    intervals: dict[str, list[float]]
    baseline: Scores
    remarks: list[str]
    answers: list[list[Answers]]


class Evaluator:
    """Scores a model, and the trivial predictor, on any split."""

    def __init__(self, model: nn.Module, task: MultiTask, feed: BatchPreprocessor) -> None:
        self.model, self.task, self.feed = model, task, feed.alone()
        trivial = build_baseline_model(task.baseline(), feed.schema).to(feed.device)
        self.scorer, self.trivial = (Scorer(one, task, feed.device, DistributedContext()) for one in (model, trivial))

    def with_model(self, model: nn.Module) -> "Evaluator":
        return Evaluator(model, self.task, self.feed)

    def scores(self, split: Split, rows: Tensor | None = None) -> Scores:
        return self.scorer.evaluate(EvalBatches(split, self.feed, rows))

    def baseline(self, split: Split, rows: Tensor | None = None) -> Scores:
        return self.trivial.evaluate(EvalBatches(split, self.feed, rows))

    def take(self, split: Split, rows: Tensor) -> Batch:
        """Return some rows with their own inputs, and not an encoder's features."""
        split = split.original or split
        return self.feed.deliver(split.take(rows.to(split.device)))

    def answers(self, split: Split, rows: Tensor | None = None) -> list[list[Answers]]:
        """Return each target's answers for a split, or for some of its rows."""
        answers: list[list[Answers]] = [[] for _ in self.task.tasks]
        for batch, outputs in self.scorer.predict(EvalBatches(split, self.feed, rows)):
            self._keep(answers, batch, outputs)
        return answers

    def _keep(self, answers: list[list[Answers]], batch: Batch, outputs: Tensor) -> None:
        for kept, targets, own in zip(answers, batch.targets, self.task.split(outputs), strict=True):
            kept.append(Answers(batch.rows.cpu(), targets.cpu(), own.cpu()))

    def result(self, split: Split) -> Result:
        """Return the scores, with the 95% intervals that follow from leaving out one block of examples at a time."""
        split, room = split.to(self.feed.device), MOST_KEPT
        answers: list[list[Answers]] = [[] for _ in self.task.tasks]

        def predictions(block: Tensor) -> Iterator[tuple[Batch, Tensor]]:
            nonlocal room
            for batch, outputs in self.scorer.predict(EvalBatches(split, self.feed, block)):
                if room > 0:
                    self._keep(answers, batch, outputs)
                    room -= outputs.numel()
                yield batch, outputs
            if batch.inputs[0].nbytes > LARGE_BATCH:
                release_freed_memory()

        parts = [_compact(self.scorer.accumulate_metrics(predictions(block))) for block in split.blocks(BLOCKS)]
        total = {name: sum((part[name] for part in parts), zero) for name, zero in self.task.init_state().items()}
        scores = self.task.compute(total)
        without = [self.task.compute({name: total[name] - part[name] for name in total}) for part in parts]
        intervals = {name: _jackknife(name, scores[name], [one.get(name) for one in without]) for name in scores}
        intervals |= self.task.intervals(total)
        intervals = {name: ends for name, ends in intervals.items() if ends}
        return Result(scores, intervals, self.baseline(split), self.task.remarks(total), answers)

    def figures(self, split: Split, result: Result, val: Split | None = None) -> list[FigureData]:
        """Return the figures of the first few targets. Where there are several, they are numbered."""

        def on_validation(place: int) -> list[Answers]:
            return self.answers(val)[place] if val else []

        figures = []
        with self.scorer.evaluation_mode():
            for place, (task, answers) in enumerate(zip(self.task.tasks[:MOST_DRAWN], result.answers, strict=False), 1):
                take, validation = partial(self.take, split), partial(on_validation, place - 1)
                own = task.figures(Predictions(answers, split.columns, take, self.model, validation))
                figures += [figure._replace(suffix=f"_{place}" if self.task.several else "") for figure in own]
        return figures


def curves(history: list[dict[str, float]], monitor: str, best_epoch: int) -> FigureData:
    return FigureData("curves", {"history": history, "monitor": monitor, "best_epoch": best_epoch})


def _compact(state: State) -> State:
    """Move to the CPU, and make a large confusion matrix sparse, since a block fills few of its cells."""
    return {name: one.cpu().to_sparse() if one.numel() > 1 << 18 else one.cpu() for name, one in state.items()}


def _jackknife(name: str, score: float, without: list[float | None]) -> list[float]:
    """Return an interval that is symmetric in the logarithm of the error, or nothing where the blocks can't tell."""
    metric, count = find_metric(name), len(without)
    if count < 3 or not (error := metric.error(score)) > 0 or any(x is None or not math.isfinite(x) for x in without):
        return []
    spread = torch.tensor(without, dtype=torch.float64).std(correction=0).item() * math.sqrt(count - 1)
    stretch = math.exp(min(critical_t(count - 1) * spread / error, 50))
    return sorted(metric.score(end) for end in (error / stretch, error * stretch)) if spread else []
