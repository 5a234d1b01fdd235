"""Reads bias and variance from a run's scores. Each test asks for more than chance could give."""

import math
from dataclasses import dataclass
from typing import Literal

from trainer.metrics import find_metric
from trainer.report.text import number
from trainer.schema import Scores

Verdict = Literal["not learning", "validation and test disagree", "overfitting", "underfitting", "still improving"]

LEAST_EXAMPLES = 30


@dataclass(frozen=True)
class Evidence:
    """The best weights' scores, the trivial predictor's, and the number of examples, each by split.

    Attributes:
        margin: Half the width of the test score's 95% interval.
    """

    metric: str
    scores: dict[str, Scores]
    baselines: dict[str, Scores]
    sizes: dict[str, int]
    margin: float
    history: list[dict[str, float]]
    best_epoch: int

    def error(self, split: str) -> float:
        return find_metric(self.metric).error(self.scores[split][self.metric])

    def trivial(self, split: str) -> float:
        return find_metric(self.metric).error(self.baselines[split].get(self.metric, 0.0))  # its BLEU is 0

    def share(self, split: str) -> float:
        """Return the error as a share of the baseline's, so that a split that is simply harder doesn't mislead."""
        return self.error(split) / self.trivial(split)

    def noise(self, *splits: str) -> float:
        """Return how far chance can move a split's error, or the difference between two."""
        return self.margin * math.sqrt(sum(self.sizes["test"] / self.sizes[split] for split in splits))

    def val_error(self, epoch: int) -> float:
        return find_metric(self.metric).error(self.history[epoch - 1][f"val_{self.metric}"])

    def train_loss_fall(self, since: int) -> float:
        """Return the share by which the training loss fell from that epoch to the last."""
        return 1 - self.history[-1]["train_loss"] / max(self.history[since - 1]["train_loss"], 1e-12)

    def val_loss_fall(self, since: int) -> float:
        """Return the share by which the last validation loss is below its lowest up to that epoch."""
        lowest = min(epoch["val_loss"] for epoch in self.history[:since])
        return 1 - self.history[-1]["val_loss"] / max(lowest, 1e-12)

    def quote(self, split: str) -> str:
        return number(self.scores[split][self.metric])


def _has_enough_evidence(run: Evidence) -> bool:
    return min(run.sizes.values()) >= LEAST_EXAMPLES and all(run.trivial(split) > 0 for split in run.scores)


def describe_failure_to_generalise(run: Evidence) -> str | None:
    """Return the reason if no held-out split beats the baseline by more than noise, whatever the training score."""
    if not _has_enough_evidence(run):
        return None
    for split in run.scores.keys() - {"train"}:
        relative_noise = run.noise(split) / run.trivial(split)
        if run.share(split) < 0.95 - min(relative_noise, 0.1):
            return None
    return f"test {run.metric} is {run.quote('test')}, not clearly better than the baseline"


def diagnose(run: Evidence, splits_may_differ: bool = True) -> tuple[Verdict, str] | None:
    """Return the verdict and the reason for it, or None where the evidence is thin or nothing is amiss."""
    if not _has_enough_evidence(run):
        return None
    metric = run.metric
    epochs = len(run.history)
    held_out_split = "val" if "val" in run.scores else "test"
    train, val, test = map(run.share, ("train", held_out_split, "test"))
    noise = run.noise(held_out_split) / run.trivial(held_out_split)

    loss_share = run.scores["train"]["loss"] / max(run.baselines["train"]["loss"], 1e-12)
    if min(train, loss_share) > 0.95 and val + noise > 0.95 and noise < 0.25:
        return "not learning", f"even on its training examples, {metric} is {run.quote('train')}, about the baseline"
    if held_out_split == "test":  # the other verdicts would tune settings on the test split
        return None

    apart = abs(run.error("val") - run.error("test"))
    clearly_apart = apart > 1.5 * run.noise("val", "test") and abs(val - test) > noise
    if splits_may_differ and clearly_apart and min(val, test) < 0.8 * max(val, test):
        reason = f"{metric} is {run.quote('val')} and {run.quote('test')}, so their examples differ"
        return "validation and test disagree", reason

    both = f"{metric} is {run.quote('train')} on training examples and {run.quote('val')} on validation"
    late = max(1, 2 * epochs // 3)
    gap = train < 0.5 * val and val - train > max(0.05, run.noise("train", "val") / run.trivial("val"))
    if gap and run.val_loss_fall(late) < 0.1:  # while it falls fast, holding the model back does harm
        return "overfitting", both
    worsened = min(map(run.val_error, range(epochs - epochs // 5, epochs + 1))) - run.error("val")
    if worsened > max(0.1 * run.error("val"), run.noise("val") / 2) and run.train_loss_fall(run.best_epoch) > 0.1:
        return "overfitting", f"after epoch {run.best_epoch}, the training loss fell while validation got worse"

    falling = run.train_loss_fall(late) > 0.05
    if epochs > 3 and not falling and train > max(0.1, 0.8 * val) and noise < 0.2 * val:
        return "underfitting", f"{both}, and has levelled off"
    gained = run.val_error(max(1, epochs // 2)) - run.error("val")
    if falling and run.best_epoch > 0.8 * epochs and gained > run.noise("val"):
        return "still improving", f"validation {metric} was getting better up to the end"
    return None
