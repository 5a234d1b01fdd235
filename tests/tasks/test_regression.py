import pytest
import torch
import torch.nn.functional as F
from sklearn import metrics
from support import task_for

from trainer.schema import Label, Number
from trainer.schema.batch import MISSING

PRICE, GRADE = Number("price", 5000.0, 1000.0), Label("grade", ["a", "b", "c"])


@pytest.mark.parametrize("batch_size", [1, 7, 103])
def test_metrics_are_scikit_learns_in_the_targets_units(batch_size):
    task, targets = task_for([PRICE]).tasks[0], torch.randn(103, 1)
    outputs, sums = targets + 0.3 * torch.randn(103, 1), task.init_state()
    targets[:3] = torch.nan
    for batch in zip(outputs.split(batch_size), targets.split(batch_size), strict=True):
        task.update(sums, *batch)
    true, predicted = (PRICE.decode(values[3:].double()) for values in (targets, outputs))
    expected = {
        "loss": metrics.mean_squared_error(targets[3:], outputs[3:]),
        "rmse": metrics.root_mean_squared_error(true, predicted),
        "mae": metrics.mean_absolute_error(true, predicted),
        "r2": metrics.r2_score(true, predicted),
    }
    assert task.compute(sums) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("name", "expected"), [("mse", 9.25), ("l1", 3.5), ("huber", 2.625)])
def test_each_loss(name, expected):
    assert task_for([PRICE], name=name).tasks[0].loss(torch.tensor([[0.5], [3.0]]), torch.zeros(2, 1)) == expected


def test_several_targets_are_weighted_and_a_missing_label_is_masked():
    targets = torch.tensor([[1.0], [torch.nan], [0.5]]), torch.tensor([2, 0, MISSING])
    outputs = torch.randn(3, 4, requires_grad=True)
    task = task_for((PRICE, GRADE), weights=[2.0, 0.5])
    loss = task.loss(outputs, targets)
    squared = F.mse_loss(outputs[[0, 2], 0], targets[0][[0, 2], 0], reduction="sum")
    entropy = F.cross_entropy(outputs[:2, 1:], torch.tensor([2, 0]), reduction="sum")
    torch.testing.assert_close(loss, 2 * squared + 0.5 * entropy)
    loss.backward()
    assert outputs.grad[1, 0] == 0 and not outputs.grad[2, 1:].any() and outputs.grad.isfinite().all()
    task.update(sums := task.init_state(), outputs.detach(), targets)
    scores = task.compute(sums)
    assert scores["grade/loss"] == pytest.approx(entropy.item() / 2) and "price/rmse" in scores


def test_balanced_class_weights_give_each_class_an_equal_say():
    targets = torch.tensor([0] * 8 + [1, 2])
    task, outputs = (
        task_for((GRADE,), targets.bincount().float(), class_weights="balanced"),
        torch.zeros(10, 3, requires_grad=True),
    )
    task.loss(outputs, (targets,)).backward()
    torch.testing.assert_close(outputs.grad.sum(0), torch.zeros(3))
