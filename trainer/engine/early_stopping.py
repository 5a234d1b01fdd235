"""Early stopping, and the choice of the epoch whose weights are kept."""

import math
from typing import Any, NamedTuple

from torch import Tensor, nn

from trainer.metrics import estimate_standard_error, higher_is_better
from trainer.schema.task import Scores
from trainer.values import Auto


class Snapshot(NamedTuple):
    """An epoch's number, validation scores and weights."""

    epoch: int
    scores: Scores
    weights: dict[str, Tensor]


class EarlyStopping:
    """Tracks the `monitor` metric on the validation split.

    The maximum over many noisy scores is usually a lucky one. So with `tolerance="auto"` the latest epoch is kept,
    unless `peak` beats it by more than one standard error. Then `peak` itself is kept, and no epoch in between.

    Attributes:
        tolerance: A number keeps `peak`, which an epoch with a lower loss replaces if it scores within that of it.
        sample_size: The number of validation examples or tokens that `monitor` is computed from.
        peak: The epoch with the best score. Of two that tie, it is the one with the lower loss.
        kept: The epoch whose weights are tested and saved as the best.
        stale: For how many epochs the metric hasn't improved on `reference_score` by more than `min_delta`.
        provisional: Whether the next epoch replaces `peak` whatever its score, since the two won't compare.
    """

    def __init__(
        self,
        monitor: str,
        patience: int | None,
        min_delta: float = 0.0,
        tolerance: Auto | float = 0.0,
        sample_size: int = 1,
    ) -> None:
        self.monitor = monitor
        self.patience = patience
        self.min_delta = min_delta
        self.tolerance = tolerance
        self.sample_size = sample_size
        self.sign = 1 if higher_is_better(monitor) else -1
        self.peak = Snapshot(0, {}, {})
        self.kept = self.peak
        self.stale = 0
        self.reference_score = -math.inf
        self.provisional = True

    @property
    def epoch(self) -> int:
        return self.kept.epoch

    @property
    def scores(self) -> Scores:
        return self.kept.scores

    @property
    def weights(self) -> dict[str, Tensor]:
        return self.kept.weights

    @property
    def out_of_patience(self) -> bool:
        return self.patience is not None and self.stale >= max(1, self.patience)

    def update(self, epoch: int, scores: Scores, model: nn.Module, provisional: bool = False) -> None:
        """Record an epoch. Empty `scores` mean that there is no validation split, so the latest epoch is kept."""
        if not scores:
            self.peak = Snapshot(epoch, scores, copy_weights(model))
            self.kept = self.peak
            return
        score = self._get_signed_score(scores)
        self.stale += 1
        if score > self.reference_score + self.min_delta or self.provisional:
            self.reference_score = score
            self.stale = 0
        if self.provisional or self._beats_peak(scores):
            self.peak = Snapshot(epoch, scores, copy_weights(model))
            self.kept = self.peak
        elif self.tolerance == "auto" and self._is_within_noise(scores):
            self.kept = Snapshot(epoch, scores, copy_weights(model))
        else:
            self.kept = self.peak
        self.provisional = provisional

    def _beats_peak(self, scores: Scores) -> bool:
        score = self._get_signed_score(scores)
        peak_score = self._get_signed_score(self.peak.scores)
        tolerance = 0.0 if self.tolerance == "auto" else self.tolerance
        return score > peak_score or (score >= peak_score - tolerance and scores["loss"] < self.peak.scores["loss"])

    def _is_within_noise(self, scores: Scores) -> bool:
        standard_error = estimate_standard_error(self.monitor, self.peak.scores[self.monitor], self.sample_size)
        return self._get_signed_score(scores) >= self._get_signed_score(self.peak.scores) - standard_error

    def _get_signed_score(self, scores: Scores) -> float:
        score = self.sign * scores[self.monitor]
        return -math.inf if math.isnan(score) else score

    def state_dict(self) -> dict[str, Any]:
        state = self.kept._asdict() | {
            "stale": self.stale,
            "mark": self.reference_score,
            "provisional": self.provisional,
        }
        if self.peak is not self.kept:
            state["peak"] = self.peak._asdict()
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.kept = Snapshot(state["epoch"], state["scores"], state["weights"])
        self.peak = Snapshot(**state["peak"]) if "peak" in state else self.kept
        self.stale = state["stale"]
        self.reference_score = state["mark"]
        self.provisional = state["provisional"]


def copy_weights(model: nn.Module) -> dict[str, Tensor]:
    """Return a copy of the state dict on the CPU, so that it loads anywhere."""
    return {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
