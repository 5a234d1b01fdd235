import pytest
import torch
from sklearn import metrics
from support import task_for

from trainer.schema import Label


def classifier(classes, counts=None, **loss):
    return task_for([Label("y", list(map(str, range(classes))))], counts, **loss).tasks[0]


def scored(task, outputs, targets, batch_size):
    sums = task.init_state()
    for batch in zip(outputs.split(batch_size), targets.split(batch_size), strict=True):
        task.update(sums, *batch)
    return task.compute(sums)


@pytest.mark.parametrize("batch_size", [1, 7, 103])
def test_metrics_are_scikit_learns_at_any_batch_size(batch_size):
    torch.manual_seed(0)
    targets = torch.tensor([0] * 80 + [1] * 15 + [2] * 7 + [3])
    outputs = torch.randn(103, 6) + 1.5 * torch.nn.functional.one_hot(targets, 6)
    outputs[:, [3, 5]] -= 9  # one class is never predicted, one never occurs, and one is neither
    predicted = outputs.argmax(1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        targets, predicted, average="macro", zero_division=0
    )
    expected = {
        "loss": metrics.log_loss(targets, outputs.double().softmax(1), labels=range(6)),
        "accuracy": metrics.accuracy_score(targets, predicted),
        "precision": precision,
        "recall": recall,
        "f1": f1,
    }
    assert scored(classifier(6, label_smoothing=0.1), outputs, targets, batch_size) == pytest.approx(expected)


def test_the_baseline_predicts_the_most_common_training_class():
    assert classifier(3, torch.tensor([1.0, 0, 2])).baseline().argmax() == 2


@pytest.mark.parametrize("spread", [0.01, 1, 30])
def test_auc_is_scikit_learns(spread):
    torch.manual_seed(0)
    targets = (torch.rand(103) < 0.2).long()
    outputs = (torch.randn(103, 2) + torch.nn.functional.one_hot(targets)).round(decimals=1) * spread  # with ties
    expected = metrics.roc_auc_score(targets, ((outputs[:, 1] - outputs[:, 0]) / spread).round(decimals=3))
    assert scored(classifier(2), outputs, targets, 7)["auc"] == pytest.approx(expected, abs=1e-3)
