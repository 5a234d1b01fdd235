"""The number of steps in a run: fixed by a number of epochs, or estimated from a time limit."""

import math
import time
from dataclasses import asdict, dataclass
from typing import Any

INITIAL_STEP_ESTIMATE = 10_000  # until a step has been timed
MIN_STEP_ESTIMATE = 20
FORWARD_FRACTION = 0.3  # of a step's time
MIN_TRAINING_FRACTION = 0.25  # of a time limit, however long setup and scoring take


@dataclass
class ElapsedTimes:
    """Durations in seconds. The field names are keys of a checkpoint.

    Attributes:
        setup: Before training. It includes each process's first step, which may compile or download.
        spent: Since the setup.
        validation: Of the latest validation.
        untimed: The number of steps that count as setup.
    """

    setup: float = 0.0
    spent: float = 0.0
    validation: float | None = None
    untimed: int = 0


class StepBudget:
    """A fixed number of steps. It tracks time too, since a resumed run may get a time limit."""

    def __init__(self, epochs: int, steps_per_epoch: int) -> None:
        self.steps_per_epoch = steps_per_epoch
        self.steps = epochs * steps_per_epoch
        self.times = ElapsedTimes()
        self.start_time = time.monotonic()

    @property
    def epochs(self) -> int:
        return math.ceil(self.steps / self.steps_per_epoch)

    def divide_epochs(self, divisor: int) -> float:
        """Return the number of epochs in one of `divisor` equal intervals of the run."""
        return math.ceil(self.epochs / divisor)

    def get_epoch_progress(self, step: int) -> float:
        """Return a number that goes from 0 for a `step` in the first epoch to 1 in the last."""
        return step // self.steps_per_epoch / max(1, self.epochs - 1)

    def start_clock(self) -> None:
        self.start_time = time.monotonic() - self.times.spent

    def estimate_steps(self, step: int) -> int:
        """Return the total number of steps of the run, given that `step` are done."""
        return self.steps

    def state_dict(self) -> dict[str, Any]:
        return {"times": asdict(self.times) | {"spent": time.monotonic() - self.start_time}, "steps": self.steps}

    def load_state_dict(self, state: dict[str, Any], step: int) -> None:
        self.times = ElapsedTimes(**state["times"])


@dataclass(frozen=True)
class TimeLimit:
    """A time limit, and the work besides training that must fit in it.

    Attributes:
        seconds: The limit.
        start_time: When the command began, on the monotonic clock.
        validation_fraction: The size of the validation split, relative to the training split.
        final_scoring_fraction: The data that is scored after the last step, relative to the training split.
        reserved_seconds: For the other work after the last step.
        compiles: Whether the first step compiles the model, which then doesn't count against the limit.
    """

    seconds: float
    start_time: float
    validation_fraction: float
    final_scoring_fraction: float
    reserved_seconds: float
    compiles: bool = False


class TimeBudget(StepBudget):
    """As many steps as fit `limit`, up to `epochs`. They are estimated after each, so a schedule follows the clock."""

    def __init__(self, epochs: int | None, steps_per_epoch: int, limit: TimeLimit) -> None:
        super().__init__(epochs or 1, steps_per_epoch)
        self.limit = limit
        self.max_steps = epochs * steps_per_epoch if epochs else math.inf
        self.steps = int(min(self.max_steps, INITIAL_STEP_ESTIMATE))
        self.first_step_start_time: float | None = None

    def divide_epochs(self, divisor: int) -> float:
        return self.steps / self.steps_per_epoch / divisor  # not rounded: the limit may be shorter than an epoch

    def get_epoch_progress(self, step: int) -> float:
        return step / self.steps

    def start_clock(self) -> None:
        self.times.setup = self.times.setup or time.monotonic() - self.limit.start_time
        super().start_clock()
        self.first_step_start_time = time.monotonic()

    def estimate_steps(self, step: int) -> int:
        if self.first_step_start_time is not None:
            first_step_seconds = time.monotonic() - self.first_step_start_time
            self.first_step_start_time = None
            self.start_time += first_step_seconds
            self.times.untimed += 1
            self.times.setup += 0 if self.limit.compiles else first_step_seconds
            if step == self.times.untimed:  # a rough estimate, which must leave steps to time
                rough_estimate = self.limit.seconds / max(first_step_seconds, 1e-3)
                return int(min(self.max_steps, max(MIN_STEP_ESTIMATE, rough_estimate)))
        return self._extrapolate_steps(step, time.monotonic() - self.start_time)

    def _extrapolate_steps(self, step: int, elapsed_seconds: float) -> int:
        if step <= self.times.untimed:
            return self.steps
        limit = self.limit
        seconds_per_step = max(elapsed_seconds, 1e-6) / (step - self.times.untimed)
        # For a split as large as the training split.
        scoring_seconds = FORWARD_FRACTION * seconds_per_step * self.steps_per_epoch
        if self.times.validation and limit.validation_fraction:
            scoring_seconds = self.times.validation / limit.validation_fraction
        final_scoring_seconds = scoring_seconds * limit.final_scoring_fraction
        training_seconds = limit.seconds - self.times.setup - final_scoring_seconds - limit.reserved_seconds
        training_seconds = max(training_seconds, MIN_TRAINING_FRACTION * limit.seconds)
        return int(min(self.max_steps, max(step, self.times.untimed + round(training_seconds / seconds_per_step))))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"limit": [self.limit.seconds, self.max_steps]}

    def load_state_dict(self, state: dict[str, Any], step: int) -> None:
        super().load_state_dict(state, step)
        saved_seconds, saved_max_steps = state.get("limit", (None, None))
        has_same_limit = saved_seconds == self.limit.seconds
        if has_same_limit and (saved_max_steps == self.max_steps or state["steps"] < saved_max_steps):
            self.steps = int(min(state["steps"], self.max_steps))
        elif step:
            self.steps = self._extrapolate_steps(step, self.times.spent)
