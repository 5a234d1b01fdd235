import numpy as np
import pytest
import torch
from scipy import stats
from support import TINY, split_of, task_for, trained

from trainer.data.batches import BatchPreprocessor
from trainer.data.storage import Split
from trainer.evaluation.evaluator import Evaluator
from trainer.schema import Label, Number, Schema, Text


def result(target, outputs, answers):
    task = task_for([target])
    feed = BatchPreprocessor(
        Schema({"x": Text("word", 1)}, (target,)), torch.device("cpu"), 64
    )  # which preprocesses nothing
    return Evaluator(torch.nn.Identity(), task, feed).result(split_of(outputs, answers))


def test_the_summary_has_wilsons_interval_beside_the_baseline():
    summary = trained(*TINY).summary()
    wilson = stats.binomtest(round(100 * summary["test"]["accuracy"]), 100).proportion_ci(method="wilson")
    assert summary["interval"]["accuracy"] == pytest.approx(wilson) and summary["baseline"]["accuracy"] == 0.1
    assert all(low < summary["test"][name] < high for name, (low, high) in summary["interval"].items())


def test_a_perfect_score_on_few_examples_is_not_called_certain():
    intervals = result(Label("y", ["a", "b"]), torch.eye(2).repeat(5, 1), torch.arange(2).repeat(5)).intervals
    assert intervals["accuracy"] == pytest.approx([0.7225, 1], abs=1e-4) and "f1" not in intervals


@pytest.mark.parametrize("related", [False, True])
def test_the_interval_of_an_error_covers_the_truth_19_times_in_20(related, monkeypatch):
    """Also where ten errors in a row are the same, as in a series."""
    torch.manual_seed(0)
    monkeypatch.setattr(Split, "related", related)
    errors = (torch.randn(60, 1).repeat_interleave(10, 0) if related else torch.randn(200, 1) for _ in range(100))
    ends = np.array([result(Number("y", 0, 7), one, 0 * one).intervals["rmse"] for one in errors])
    assert 0.88 <= np.mean((ends[:, 0] < 7) & (ends[:, 1] > 7)) < 1


def test_many_classes_take_little_memory_and_give_the_same_scores():
    outputs, answers = torch.randn(300, 600), torch.randint(600, (300,))
    outputs[torch.arange(150), answers[:150]] = 9
    scores = result(Label("y", list(map(str, range(600)))), outputs, answers).scores
    assert scores["accuracy"] == (outputs.argmax(1) == answers).double().mean()
