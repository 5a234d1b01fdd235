"""The metrics: each one's name, direction and perfect score. With several targets, a name is `<target>/<metric>`."""

import math
from collections.abc import Container
from typing import Any, NamedTuple

from trainer.errors import UsageError, suggest


class Metric(NamedTuple):
    name: str
    higher_is_better: bool
    perfect: float
    lowest: float = 0.0

    def error(self, score: float) -> float:
        """Return how far a score is from perfect."""
        return abs(score - self.perfect)

    def score(self, error: float) -> float:
        """Return the score that is `error` away from perfect."""
        return max(self.perfect - error if self.higher_is_better else self.perfect + error, self.lowest)


LOSS, RMSE, MAE, MASE = (Metric(name, False, 0.0) for name in ("loss", "rmse", "mae", "mase"))
ACCURACY, PRECISION, RECALL = (Metric(name, True, 1.0) for name in ("accuracy", "precision", "recall"))
F1, AUC, R2 = Metric("f1", True, 1.0), Metric("auc", True, 1.0), Metric("r2", True, 1.0, lowest=-math.inf)
PERPLEXITY, BLEU = Metric("perplexity", False, 1.0), Metric("bleu", True, 100.0)
METRICS = {one.name: one for one in (LOSS, RMSE, MAE, MASE, PERPLEXITY, ACCURACY, PRECISION, RECALL, F1, AUC, R2, BLEU)}
PROPORTIONS = ACCURACY, PRECISION, RECALL, F1, AUC, BLEU
# The standard error times sqrt(sample_size), as a fraction of the error. Residuals are taken to be normal, and an
# example's loss to be exponential, which lies between the absolute and the squared residual.
RELATIVE_DEVIATIONS = {
    LOSS: 1.0,
    RMSE: math.sqrt(1 / 2),
    MAE: math.sqrt(math.pi / 2 - 1),
    MASE: math.sqrt(math.pi / 2 - 1),
    R2: math.sqrt(2),
}


def find_metric(name: str) -> Metric:
    """Return the metric of that name, with or without a target's name before it."""
    plain = name.rpartition("/")[2]
    if plain not in METRICS:
        raise UsageError(f"There is no metric '{name}'. {suggest(plain, METRICS)}")
    return METRICS[plain]


def higher_is_better(name: str) -> bool:
    return find_metric(name).higher_is_better


def compute_precision_recall_f1(true_positives: Any, actual_count: Any, predicted_count: Any) -> dict[str, Any]:
    """Return the three metrics by name. Each is 0 where its denominator is.

    Args:
        true_positives: A count, or an array or tensor of counts. The results have its shape.
        actual_count: The number of positive examples.
        predicted_count: The number of positive predictions.
    """

    def divide_counts(numerator: Any, denominator: Any) -> Any:
        return numerator / (denominator + (denominator == 0))  # operators only, so that neither library is imported

    return {
        "precision": divide_counts(true_positives, predicted_count),
        "recall": divide_counts(true_positives, actual_count),
        "f1": divide_counts(2 * true_positives, actual_count + predicted_count),
    }


def estimate_standard_error(name: str, score: float, sample_size: int) -> float:
    """Return the standard error of a `score` of the metric `name`, over `sample_size` independent examples."""
    metric = find_metric(name)
    if metric in PROPORTIONS:
        # Binomial, with Agresti and Coull's two added successes and failures, so that a perfect score has noise too.
        proportion = (sample_size * score / metric.perfect + 2) / (sample_size + 4)
        return metric.perfect * math.sqrt(proportion * (1 - proportion) / (sample_size + 4))
    if metric is PERPLEXITY:  # exp(loss), by the delta method
        return score * estimate_standard_error(LOSS.name, math.log(score), sample_size)
    return RELATIVE_DEVIATIONS[metric] * metric.error(score) / math.sqrt(sample_size)


def critical_t(freedom: int) -> float:
    """Return Student's t at 5% on both sides, to within 1%."""
    return {1: 12.71, 2: 4.30}.get(freedom, 1.96 + 2.4 / freedom + 3.5 / freedom**2)


def shown_metrics(monitor: str, row: Container[str]) -> list[str]:
    """Return the metrics whose curves come first, of those in an epoch's row: the loss, and the one that matters."""
    second = "accuracy" if monitor == "loss" else monitor
    return ["loss", second] if f"val_{second}" in row or f"train_{second}" in row else ["loss"]
