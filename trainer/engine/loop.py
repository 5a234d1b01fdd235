"""The training loop. It is independent of the model, the task and the kind of data."""

import math
import time
from collections.abc import Iterable
from typing import Any

import torch

from trainer.engine.batch_norm import BatchNormCalibrator
from trainer.engine.early_stopping import EarlyStopping
from trainer.engine.guards import CheckpointTimer, NanCheck
from trainer.engine.learner import Learner
from trainer.engine.logged_values import LOGGED_KEY_PREFIX, compute_logged_means
from trainer.engine.reporter import Reporter, Row, ShouldPrune, never_prune
from trainer.engine.schedules import Schedule
from trainer.engine.signals import Signals
from trainer.errors import Interrupted
from trainer.schema.batch import Batch, StepSource
from trainer.schema.task import Scores


class Loop:
    """Trains, validates and saves, from the start or from a checkpoint at any step.

    Args:
        learner: Updates the weights.
        train: The training data.
        val: The validation batches, iterated once per epoch; or None.
        schedule: Scales the learning rate, and holds the step budget.
        early_stopping: Selects the best epoch.
        calibrator: Recomputes batch-norm statistics before validation.

    Attributes:
        history: A row for each finished epoch.
        position: The number of finished steps of the current epoch.
        epoch_seconds: The training time of the current epoch.
        metric_state: The training metrics' sums over the current epoch.
    """

    def __init__(
        self,
        learner: Learner,
        train: StepSource,
        val: Iterable[Batch] | None,
        schedule: Schedule,
        early_stopping: EarlyStopping,
        calibrator: BatchNormCalibrator | None = None,
    ) -> None:
        self.learner = learner
        self.train = train
        self.val = val
        self.schedule = schedule
        self.early_stopping = early_stopping
        self.calibrator = calibrator
        self.world = learner.world
        self.budget = schedule.length
        self.nan_check = NanCheck(learner, len(train))
        self.checkpoint_timer = CheckpointTimer()
        self.history: list[Row] = []
        self.position = 0
        self.epoch_seconds = 0.0
        self.metric_state = learner.init_state()

    @property
    def step(self) -> int:
        """The number of finished steps of the run."""
        return len(self.history) * len(self.train) + self.position

    @property
    def finished(self) -> bool:
        return not self.position and (self.step >= self.budget.steps or self.early_stopping.out_of_patience)

    def run(self, reporter: Reporter, signals: Signals, should_prune: ShouldPrune = never_prune) -> None:
        """Train until the budget is used or early stopping ends the run.

        Args:
            reporter: Receives progress and checkpoints.
            signals: A received signal saves a checkpoint and raises `Interrupted`.
            should_prune: Called with the history after each epoch. True saves a checkpoint and returns.
        """
        self.budget.start_clock()
        self.save_checkpoint(reporter)
        while not self.finished:
            self.train_epoch(reporter, signals)
            with self.learner.ema.swap_in_weights():
                self.validate_epoch(reporter)
            is_checkpoint_due, total_steps = self.world.all_reduce_max(
                self.checkpoint_timer.is_due_after_epoch(), self.budget.estimate_steps(self.step)
            )
            if not self.finished:
                self.budget.steps = total_steps
            is_pruned = not self.finished and should_prune(self.history)
            if is_checkpoint_due or is_pruned or self.finished:
                self.save_checkpoint(reporter)
            if is_pruned:
                return

    def train_epoch(self, reporter: Reporter, signals: Signals) -> None:
        """Train to the end of the epoch, or of the budget if a time limit puts that first."""
        start_time = time.monotonic() - self.epoch_seconds
        for step in self.train.iterate_epoch(len(self.history), self.position, lambda: self.step / self.budget.steps):
            if self.step >= self.budget.steps:
                break
            loss = self.learner.step(step, self.schedule.get_lr_scale(self.step), self.metric_state)
            self.position += 1
            self.nan_check.add_loss(loss, self.step)
            self.epoch_seconds = time.monotonic() - start_time

            # Reduced, so that all processes take the same branch.
            signal_number, is_checkpoint_due, self.budget.steps = self.world.all_reduce_max(
                signals.received, self.checkpoint_timer.is_due_in_epoch(), self.budget.estimate_steps(self.step)
            )
            reporter.report_step(self.step, self.budget.steps)
            if signal_number or is_checkpoint_due:
                self.save_checkpoint(reporter)
            if signal_number:
                raise Interrupted(signal_number)
        self.nan_check.check_losses(self.step)  # synchronises the device, so the time is taken after it
        self.epoch_seconds = time.monotonic() - start_time

    def validate_epoch(self, reporter: Reporter) -> None:
        """Score the validation split, append a row to the history, and reset the state of the epoch."""
        start_time = time.monotonic()
        epoch = len(self.history) + 1
        progress = (self.step - 1) / self.budget.steps
        is_provisional = self.step < self.budget.steps and not self.train.is_final_stage(progress)
        train_state = self.world.all_reduce_sum(self.metric_state)
        if self.calibrator:
            self.calibrator.refresh_statistics(self.step)
        val_scores: Scores = {}
        if self.val is not None:
            val_batches = self.train.adapt_validation(self.val, progress) if is_provisional else self.val
            val_scores = self.learner.evaluate(val_batches)
            self.nan_check.require_finite(math.isfinite(val_scores["loss"]), self.step)
        self.budget.times.validation = time.monotonic() - start_time

        train_scores = self.learner.task.compute(train_state)
        row = self._build_row(epoch, train_scores, val_scores, compute_logged_means(train_state))
        self.early_stopping.update(epoch, val_scores, self.learner.model, provisional=is_provisional)
        self.schedule.observe_epoch(self.early_stopping.stale)
        self.history.append(row)
        self.position = 0
        self.epoch_seconds = 0.0
        for total in self.metric_state.values():
            total.zero_()  # in place, since a CUDA graph holds their addresses
        is_best = bool(val_scores) and self.early_stopping.peak.epoch == epoch
        reporter.report_epoch(row, self.budget.epochs, is_best=is_best)

    def _build_row(self, epoch: int, train_scores: Scores, val_scores: Scores, logged_means: Scores) -> Row:
        row: Row = {"epoch": epoch}
        for name in val_scores or train_scores:
            if name in train_scores:
                row[f"train_{name}"] = train_scores[name]
            if name in val_scores:
                row[f"val_{name}"] = val_scores[name]
        row |= {f"train_{name}": mean for name, mean in logged_means.items()}
        last_step = min(self.step, self.budget.steps) - 1
        example_count = self.train.example_count * self.position / len(self.train)
        row["lr"] = self.learner.base_lr * self.schedule.get_lr_scale(last_step)
        row["examples_per_second"] = example_count / max(self.epoch_seconds, 1e-6)
        row["seconds"] = self.epoch_seconds + (self.budget.times.validation or 0.0)
        return row

    def save_checkpoint(self, reporter: Reporter) -> None:
        """Pass the state to `reporter`, or raise `RunError` if a loss or a weight is not finite."""
        self.nan_check.check_losses(self.step)
        self.nan_check.require_finite(self.learner.has_finite_weights(), self.step)
        with self.checkpoint_timer.time_save():
            reporter.save_checkpoint(self.state_dict(), self.budget.epochs)

    def state_dict(self) -> dict[str, Any]:
        loop_state = {
            "position": self.position,
            "seconds": self.epoch_seconds,
            "sums": self.world.all_reduce_sum(self.metric_state),
            "history": self.history,
            "best": self.early_stopping.state_dict(),
            "schedule": self.schedule.level,
        }
        return self.learner.state_dict() | self.budget.state_dict() | loop_state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history = state["history"]
        self.position = state["position"]
        self.epoch_seconds = state["seconds"]
        self.learner.load_state_dict(state)
        self.budget.load_state_dict(state, self.step)
        self.early_stopping.load_state_dict(state["best"])
        self.schedule.level = state["schedule"]
        for name, total in state["sums"].items():
            if name.startswith(LOGGED_KEY_PREFIX):
                self.metric_state[name] = torch.zeros_like(total, device=self.learner.device)
            if self.world.is_main:  # the sums were saved as totals over all processes
                self.metric_state[name].copy_(total)
