"""Learning-rate schedules: the factor by which each step scales the optimizer's learning rate.

Under a time limit the length changes as the run goes, so nothing is worked out from it in advance.
"""

import math

from trainer.engine.budget import StepBudget
from trainer.values import Auto, Count, Factor, Fraction, Positive, Whole


class Constant:
    """A warm-up and then one rate. The other schedules replace `decay`.

    Attributes:
        anneals: Whether the rate falls by plan, so that the best weights are expected at the end.
        level: The factor that plateaus have reduced the learning rate to. It is a schedule's only state.
    """

    anneals = False
    level = 1.0

    def __init__(self, length: StepBudget, warmup: Fraction | Count = 0) -> None:
        self.length = length
        self._warmup = warmup

    @property
    def warmup(self) -> int:
        return round(self._warmup * self.length.steps if self._warmup < 1 else self._warmup)

    def get_lr_scale(self, step: int) -> float:
        """Return the factor on the learning rate at `step`, which counts from 0 over the whole run."""
        return self.get_warmup_scale(step) if step < self.warmup else self.decay(step)

    def get_warmup_scale(self, step: int) -> float:
        return (step + 1) / self.warmup

    def decay(self, step: int) -> float:
        return self.level

    def observe_epoch(self, stale_epochs: int) -> None:
        """Update the state after an epoch. Validation hasn't improved for `stale_epochs`."""

    def get_decay_progress(self, step: int) -> float:
        """Return a number that goes from 0 at the end of the warm-up to 1 at the end of the run."""
        return (step - self.warmup) / (self.length.steps - self.warmup)


class MultiStep(Constant):
    anneals = True

    def __init__(self, length: StepBudget, warmup: Fraction | Count, milestones: list[Positive], gamma: Factor) -> None:
        super().__init__(length, warmup)
        self.milestones = milestones
        self.gamma = gamma

    def decay(self, step: int) -> float:
        drop_steps = (
            round(milestone * (self.length.steps if milestone < 1 else self.length.steps_per_epoch))
            for milestone in self.milestones
        )
        return self.gamma ** sum(step >= drop_step for drop_step in drop_steps)


class Step(Constant):
    anneals = True

    def __init__(self, length: StepBudget, warmup: Fraction | Count, step_size: Auto | Count, gamma: Factor) -> None:
        super().__init__(length, warmup)
        self.step_size = step_size
        self.gamma = gamma

    def decay(self, step: int) -> float:
        epochs = self.length.divide_epochs(3) if self.step_size == "auto" else self.step_size
        return self.gamma ** (step // (epochs * self.length.steps_per_epoch))


class Exponential(Constant):
    anneals = True

    def __init__(self, length: StepBudget, warmup: Fraction | Count, gamma: Auto | Factor) -> None:
        super().__init__(length, warmup)
        self.gamma = gamma

    def decay(self, step: int) -> float:
        if self.gamma == "auto":
            return 0.01 ** self.length.get_epoch_progress(step)
        return self.gamma ** (step // self.length.steps_per_epoch)


class Linear(Constant):
    anneals = True

    def __init__(self, length: StepBudget, warmup: Fraction | Count, final: Fraction) -> None:
        super().__init__(length, warmup)
        self.final = final

    def decay(self, step: int) -> float:
        return 1 - (1 - self.final) * self.get_decay_progress(step)


class Cosine(Linear):
    def decay(self, step: int) -> float:
        return _interpolate_cosine(1, self.final, self.get_decay_progress(step))


class OneCycle(Cosine):
    """Smith and Topin, 2019, "Super-Convergence". Unlike the paper: cosines both ways, and constant momentum."""

    def __init__(self, length: StepBudget, warmup: Fraction | Count, start: Factor, final: Fraction) -> None:
        super().__init__(length, warmup, final)
        self.start = start

    def get_warmup_scale(self, step: int) -> float:
        return _interpolate_cosine(self.start, 1, step / self.warmup)


class Plateau(Constant):
    def __init__(self, length: StepBudget, warmup: Fraction | Count, patience: Whole, factor: Factor) -> None:
        super().__init__(length, warmup)
        self.patience = patience
        self.factor = factor

    def observe_epoch(self, stale_epochs: int) -> None:
        if stale_epochs and stale_epochs % (self.patience + 1) == 0:
            self.level *= self.factor


Schedule = Constant


def _interpolate_cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2
