"""Trains a forecaster once more, on all of the data, after its backtest has chosen for how long."""

from dataclasses import replace
from typing import Any, cast

from rich.text import Text
from torch import Tensor

from trainer.engine.early_stopping import copy_weights
from trainer.engine.reporter import Reporter
from trainer.engine.signals import Signals
from trainer.errors import plural
from trainer.evaluation.evaluator import Evaluator
from trainer.report.terminal import Display
from trainer.run.folder import Run
from trainer.tasks.forecasting import Forecasting
from trainer.training.build import assemble_components
from trainer.training.components import Components

MAX_CALIBRATION_WINDOWS = 5000  # of each held-out split


class RefitReporter(Reporter):
    """Shows the progress, and saves the checkpoints with the `backtest` that they follow."""

    def __init__(self, run: Run, display: Display, backtest: list[int], last_step: int) -> None:
        self.run = run
        self.display = display
        self.backtest = backtest
        self.last_step = last_step

    def report_step(self, step: int, total_steps: int) -> None:
        self.display.step(step, self.last_step)

    def save_checkpoint(self, checkpoint: dict[str, Any], epochs: int) -> None:
        self.run.write_checkpoint("refit", checkpoint | {"backtest": self.backtest})


def refit_forecaster(run: Run, backtest: Components, display: Display, signals: Signals) -> None:
    """Write `final.pt`, if the data asks for it. The loop follows the backtest's schedule, up to its best epoch."""
    data = backtest.data
    backtest_loop = backtest.loop
    world = backtest_loop.world
    if data.whole is None:
        return
    epochs = backtest_loop.early_stopping.epoch
    backtest_key = [backtest_loop.step, epochs]
    settings = replace(
        backtest.settings,
        epochs=backtest_loop.budget.epochs,
        time_limit=None,
        batch_size=backtest.feed.batch_size,
        early_stopping=replace(backtest.settings.early_stopping, patience=None),
    )
    # The run that it started from may be gone, so the backtest's weights replace that run's.
    is_transferred = bool(settings.transfer.start_from)
    loop = assemble_components(
        settings, replace(data, train=data.whole, whole=None), world, is_resuming=is_transferred
    ).loop
    if is_transferred:
        loop.learner.model.load_state_dict(backtest_loop.early_stopping.weights)
    # In steps and not epochs, since a time limit may end inside an epoch.
    loop.budget.steps = max(1, backtest_loop.budget.steps * len(loop.train) // len(backtest_loop.train))
    if checkpoint := world.call_on_main(lambda: run.refit_checkpoint(backtest_key)):
        loop.load_state_dict(checkpoint)

    display.say(Text(f"Training again on all {len(data.whole):,} windows, for {plural(epochs, 'epoch')}."))
    reporter = RefitReporter(run, display, backtest_key, min(loop.budget.steps, epochs * len(loop.train)))
    if len(loop.history) < epochs:
        with display.training(len(loop.train), loop.train.example_count, loop.step):
            loop.run(reporter if world.is_main else Reporter(), signals, lambda history: len(history) >= epochs)
    with loop.learner.ema.swap_in_weights():
        world.call_on_main(lambda: run.write_final(_calibrate_intervals(loop.learner.model, backtest)))


def _calibrate_intervals(forecaster: Any, backtest: Components) -> dict[str, Tensor]:
    """Return the weights, with intervals fitted to the backtest's errors, since training errors are too small."""
    backtest_model = backtest.loop.learner.model
    tasks = cast(list[Forecasting], backtest.task.tasks)
    backtest_model.load_state_dict(backtest.loop.early_stopping.weights)
    evaluator = Evaluator(backtest_model, backtest.task, backtest.feed)
    val, test = (
        evaluator.answers(split, split.sample(MAX_CALIBRATION_WINDOWS))
        for split in (backtest.data.val, backtest.data.test)
    )
    for task, target_index, *answers in zip(tasks, forecaster.targets.tolist(), val, test, strict=True):
        forecaster.stretch[target_index] = task.stretch(answers[0] + answers[1])
    return copy_weights(forecaster)
