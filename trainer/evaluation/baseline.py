"""Compares test scores with the baseline's."""

from collections.abc import Iterable

from trainer.evaluation.evaluator import Result
from trainer.metrics import higher_is_better
from trainer.report.text import number


def describe_baseline_losses(result: Result, metrics: Iterable[str]) -> list[str]:
    """Return a sentence for each of `metrics` on which the model scores worse than the baseline."""
    sentences = []
    for metric in dict.fromkeys(metrics):
        if metric not in result.baseline:  # the baseline has no BLEU
            continue
        score = result.scores[metric]
        baseline = result.baseline[metric]
        is_worse = score < baseline if higher_is_better(metric) else score > baseline
        if not is_worse or number(score) == number(baseline):
            continue
        interval = result.intervals.get(metric)
        if interval is None:
            significance = "The test split is too small or too uniform to tell whether that is noise."
        elif interval[0] <= baseline <= interval[1]:
            significance = "That is within the 95% interval, so it may be noise, but the model shows no gain."
        else:
            significance = "That is outside the 95% interval, so it is unlikely to be noise."
        sentences.append(
            f"Worse than the baseline: test {metric} is {number(score)} against {number(baseline)}. {significance}"
        )
    return sentences
