"""Watches a run, and says at its end how good it is."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.text import Text

from trainer.config.settings import Settings
from trainer.data.dataset import Dataset, make_split
from trainer.engine.loop import Loop
from trainer.evaluation.advice import advise
from trainer.evaluation.baseline import describe_baseline_losses
from trainer.evaluation.embeddings import project
from trainer.evaluation.evaluator import Evaluator, Result, curves
from trainer.evaluation.least_squares import closed_form
from trainer.evaluation.unseen_values import describe_unseen_values, score_unseen_values
from trainer.evaluation.verdict import Evidence, describe_failure_to_generalise, diagnose
from trainer.report.board import Board
from trainer.report.layout import prose
from trainer.report.text import short
from trainer.run.files import remove
from trainer.schema import Columns, FigureData

LEAST_SAMPLED, MOST_SAMPLED = 500, 2000  # training examples that are scored at the end


class Findings:
    """Logs samples and histograms after each epoch, and at the end scores, judges and draws. For the main process."""

    def __init__(
        self, settings: Settings, data: Dataset, loop: Loop, evaluator: Evaluator, folder: Path, board: Board
    ) -> None:
        self.settings, self.data, self.loop, self.folder, self.board = settings, data, loop, folder, board
        self.evaluator, self.model = evaluator, evaluator.model
        self.shown: list[Text] = []
        self.files: list[str] = []
        if settings.histograms:
            loop.learner.keep_gradients()

    def after_epoch(self, epoch: int) -> None:
        if sample := self._sample():
            self.board.text("samples", sample, epoch)
        for name, parameter in self.model.named_parameters():
            if (gradient := self.loop.learner.gradients.get(parameter)) is not None:
                self.board.histogram(f"weights/{name}", parameter, epoch)
                self.board.histogram(f"gradients/{name}", gradient, epoch)
        if self.settings.figures and (figures := self.data.source.figures(epoch, self._predict)):
            self._draw(figures, epoch)

    def conclude(self) -> dict[str, Any]:
        """Load the best weights and score them. Return what the summary should hold."""
        best, test = self.loop.early_stopping, self.data.test
        self.model.load_state_dict(best.weights)
        result = self.evaluator.result(test)
        evidence = self._evidence(result)
        summary: dict[str, Any] = {
            "train": evidence.scores["train"],
            "test": result.scores,
            "interval": result.intervals,
        }
        summary |= {"baseline": result.baseline, "verdict": self._verdict(evidence)}
        baseline_losses = describe_baseline_losses(result, self._get_headline_metrics())
        summary["remarks"] = result.remarks + self.data.reading.cautions + baseline_losses
        if unseen_scores := score_unseen_values(self.evaluator, self.data):
            summary["unseen"] = unseen_scores
            summary["remarks"] += describe_unseen_values(unseen_scores, self._get_headline_metrics()[0])
        if sample := self._sample():
            self.shown.append(Text(sample, "italic"))
        if solved := closed_form(self.evaluator, self.data, self.folder):
            summary["closed_form"] = solved.scores
            self.shown.append(solved.table)
        for task, prefix, answers in zip(
            self.evaluator.task.tasks, self.evaluator.task.prefixes, result.answers, strict=True
        ):
            for name, scores in task.class_scores(answers).items():
                self.board.precision_recall(prefix + name, *scores)
        if self.settings.figures:
            project(self.evaluator, test, self.folder)
            for stale in self.folder.glob("mistakes*.*"):  # a run that was trained further may have none left
                remove(stale)
            self._draw(
                [
                    curves(self.loop.history, best.monitor, best.epoch),
                    *self.evaluator.figures(test, result, self.data.val),
                ]
            )
        self.files = sorted(path.name for kind in ("png", "csv") for path in self.folder.glob(f"*.{kind}"))
        return summary

    def commands(self, run: str) -> dict[str, str]:
        """Return what can be done with the `run` next, by labels. Each command works as it is."""
        source, commands = self.data.source, {}
        if not self.data.schema.per_token:
            commands["explain"] = f"trainer explain {run}"
        commands["report"] = f"trainer report {run}"
        if self.data.schema.targets[0].causal:
            commands["use"] = f"trainer generate {run}"
        elif source.files:
            first = self.data.test.columns.places[0]
            commands["use"] = (
                f"trainer predict {run} {short(first if isinstance(first, Path) else source.files['train'])}"
            )
        return commands

    def _get_headline_metrics(self) -> list[str]:
        """Return the monitored metric and, of several targets, each one's default metric."""
        multi_task = self.evaluator.task
        metrics = [self.loop.early_stopping.monitor]
        if multi_task.several:
            metrics += multi_task.prefixed([{task.monitor: None} for task in multi_task.tasks])
        return metrics

    def _evidence(self, result: Result) -> Evidence:
        """Gather the scores. Training examples are scored as validation is: without augmentation or dropout."""
        data, best, evaluator = self.data, self.loop.early_stopping, self.evaluator
        rows = data.train.sample(min(max(len(data.val), LEAST_SAMPLED), MOST_SAMPLED))
        scores = {"train": evaluator.scores(data.train, rows), "test": result.scores}
        baselines = {"train": evaluator.baseline(data.train, rows), "test": result.baseline}
        sizes = {"train": len(rows), "test": len(data.test)}
        if len(data.val):
            scores["val"] = best.scores
            baselines["val"] = evaluator.baseline(data.val)
            sizes["val"] = len(data.val)
        low, high = result.intervals.get(best.monitor, (0.0, torch.inf))
        return Evidence(best.monitor, scores, baselines, sizes, (high - low) / 2, self.loop.history, best.epoch)

    def _verdict(self, evidence: Evidence) -> dict[str, Any] | None:
        name, reason = diagnose(evidence, self.data.splits_may_differ) or (None, "")
        overrides = advise(name, self.settings, self.data, self.loop) if name else []
        left_out = self.data.reading.left_out
        if left_out:
            # Without its informative column, a model may also memorise the training rows, which looks like overfitting.
            failure = reason if name == "not learning" else describe_failure_to_generalise(evidence)
            if failure:
                return {"name": "not learning", "reason": failure, "left_out": dict(left_out), "try": overrides}
        return {"name": name, "reason": reason, "try": overrides} if overrides else None

    def _draw(self, figures: list[FigureData], step: int = 0) -> None:
        from trainer.report.gallery import draw_figures  # which imports matplotlib

        self.shown += [prose(note, "yellow") for note in draw_figures(figures, self.folder, self.board, step)]

    def _predict(self, columns: Columns) -> np.ndarray:
        split = make_split(self.data.source, columns, self.data.schema, "predict")
        ((_, outputs),) = self.evaluator.scorer.predict([self.evaluator.take(split, split.in_order())])
        return self.evaluator.task(outputs.cpu())[0].numpy()

    def _sample(self) -> str:
        """Return some text that the model writes, if it writes any."""
        split = self.data.val or self.data.train
        evaluator = self.evaluator
        indices = slice(len(split) // 8, None, max(1, len(split) // 4))
        with evaluator.scorer.evaluation_mode():
            return evaluator.task.tasks[0].sample(self.model, lambda: evaluator.take(split, split.in_order()[indices]))
