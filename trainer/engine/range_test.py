"""The learning-rate range test (Smith, 2017, "Cyclical Learning Rates for Training Neural Networks")."""

import itertools
import math
from collections.abc import Callable

from trainer.engine.learner import Learner
from trainer.errors import RunError
from trainer.schema.batch import StepSource

STEPS = 150
MIN_LR = 1e-6
MAX_LR = 10.0
SMOOTHING = 0.85
NOISY_STEPS = 10  # at the start, where the smoothed loss averages too few batches


def measure_losses(learner: Learner, train: StepSource, report_step: Callable[[int, int], None]) -> dict[float, float]:
    """Return the smoothed training loss by learning rate, until it diverges.

    Args:
        learner: Its weights are changed.
        train: Repeated for as many epochs as needed.
        report_step: Called with the numbers of finished and of planned steps.
    """
    losses: dict[float, float] = {}
    steps = itertools.chain.from_iterable(map(train.iterate_epoch, itertools.count()))
    state = learner.init_state()
    average = 0.0
    for index, step in enumerate(itertools.islice(steps, STEPS)):
        lr = MIN_LR * (MAX_LR / MIN_LR) ** (index / (STEPS - 1))
        loss = learner.step(step, lr / learner.base_lr, state).item()
        average = SMOOTHING * average + (1 - SMOOTHING) * loss
        smoothed_loss = average / (1 - SMOOTHING ** (index + 1))
        has_diverged = index > NOISY_STEPS and smoothed_loss > 2 * losses[MIN_LR] + min(losses.values())
        if has_diverged or not math.isfinite(loss):
            break
        losses[lr] = smoothed_loss
        report_step(index + 1, STEPS)
    return losses


def suggest_lr(losses: dict[float, float]) -> float:
    """Return a tenth of the learning rate with the lowest of `losses`, at which training is about to diverge."""
    stable_losses = dict(list(losses.items())[NOISY_STEPS:])
    if not stable_losses or min(stable_losses.values()) > 0.98 * next(iter(stable_losses.values())):
        raise RunError("The loss didn't fall at any rate, so there is none to suggest. Check the model and the data.")
    return float(f"{min(stable_losses, key=stable_losses.__getitem__) / 10:.1e}")
