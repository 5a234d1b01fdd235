"""An earlier epoch is kept only if it beats the last by more than the validation split's noise."""

from pathlib import Path

import numpy as np
import pytest
from kinds import job
from support import TINY, assembled, config, trained, write_table
from torch import nn

from trainer.engine.early_stopping import EarlyStopping
from trainer.engine.learner import Learner
from trainer.metrics import METRICS, estimate_standard_error
from trainer.report.terminal import headline
from trainer.run.migrations import migrate


def record_scores(stopping, scores, first_epoch=1):
    """Record an epoch for each score, with a model whose bias is the epoch's number."""
    model = nn.Linear(1, 1)
    for epoch, score in enumerate(scores, first_epoch):
        nn.init.constant_(model.bias, epoch)
        stopping.update(epoch, {"loss": 1.0, stopping.monitor: score}, model)
    return stopping


@pytest.mark.parametrize(
    ("monitor", "scores", "sample_size", "expected_epoch"),
    [
        ("accuracy", [0.7, 0.83, 0.8], 100, 3),
        ("accuracy", [0.7, 0.83, 0.8], 1000, 2),
        ("accuracy", [1.0, 0.99], 100, 2),
        ("accuracy", [0.83, 0.81, 0.79, 0.77], 100, 1),
        ("accuracy", [0.83, 0.5, 0.82], 100, 3),
        ("accuracy", [0.83, float("nan")], 100, 1),
        ("loss", [0.5, 0.54], 100, 2),
        ("loss", [0.5, 0.56], 100, 1),
        ("price/rmse", [1000, 1060], 100, 2),
        ("price/rmse", [1000, 1080], 100, 1),
        ("bleu", [30, 29], 500, 2),
        ("perplexity", [20, 21], 10_000, 1),
    ],
)
def test_the_last_epoch_is_kept_unless_the_peak_leads_by_a_standard_error(monitor, scores, sample_size, expected_epoch):
    stopping = record_scores(EarlyStopping(monitor, None, tolerance="auto", sample_size=sample_size), scores)
    assert stopping.epoch == stopping.weights["bias"].item() == expected_epoch
    assert stopping.scores[monitor] == scores[expected_epoch - 1]


def test_patience_counts_from_the_peak():
    stopping = record_scores(EarlyStopping("accuracy", 2, tolerance="auto", sample_size=100), [0.8, 0.79])
    assert not stopping.out_of_patience
    assert record_scores(stopping, [0.79], 3).out_of_patience


def test_a_checkpoint_keeps_the_peak_while_a_later_epoch_is_kept():
    stopping = record_scores(EarlyStopping("accuracy", None, tolerance="auto", sample_size=100), [0.8, 0.79])
    restored = EarlyStopping("accuracy", None, tolerance="auto", sample_size=100)
    restored.load_state_dict(stopping.state_dict())
    assert restored.epoch == 2
    assert record_scores(restored, [0.7], 3).weights["bias"].item() == 1


def test_standard_errors_match_simulated_validation_splits():
    residuals = np.random.RandomState(0).randn(4000, 400)
    losses = np.random.RandomState(1).exponential(2, residuals.shape).mean(1)
    simulated_scores = {
        "accuracy": (residuals < 1).mean(1),
        "rmse": np.sqrt((residuals**2).mean(1)),
        "mae": np.abs(residuals).mean(1),
        "r2": 1 - (residuals**2).mean(1) / 4,
        "loss": losses,
        "perplexity": np.exp(losses),
    }
    for name, scores in simulated_scores.items():
        assert estimate_standard_error(name, scores.mean(), 400) == pytest.approx(scores.std(), rel=0.05)


@pytest.mark.parametrize("name", METRICS)
def test_every_metric_has_a_standard_error_that_falls_with_the_sample_size(name):
    score = METRICS[name].score(0.3 * max(METRICS[name].perfect, 1))
    ratio = estimate_standard_error(name, score, 1000) / estimate_standard_error(name, score, 4000)
    assert ratio == pytest.approx(2, rel=0.01)


def test_the_rule_is_the_default_on_any_data_and_counts_examples_or_tokens():
    assert config("data=cifar10")["early_stopping"]["tolerance"] == "auto"
    assert assembled(*TINY).loop.early_stopping.sample_size == 100
    components = assembled(*job("corpus")[0])
    assert components.loop.early_stopping.sample_size == components.data.val.total


@pytest.mark.parametrize(("tolerance", "expected_epoch"), [("auto", 3), ("0", 2)])
def test_the_summary_names_a_peak_that_was_not_kept(monkeypatch, tolerance, expected_epoch):
    accuracies = iter([0.5, 0.82, 0.8])
    evaluate = Learner.evaluate
    monkeypatch.setattr(Learner, "evaluate", lambda *arguments: evaluate(*arguments) | {"accuracy": next(accuracies)})
    run = trained(*TINY, "epochs=3", f"early_stopping.tolerance={tolerance}")
    assert run.summary()["best_epoch"] == run.checkpoint("best")["epoch"] == expected_epoch
    assert ("epoch 2's lead is within noise" in headline(run.summary())) is (tolerance == "auto")


def test_a_run_that_overfits_keeps_its_early_epoch():
    random = np.random.RandomState(1)
    write_table(rows=300, **{f"x{index}": random.randn(300) for index in range(10)}, y=random.choice(["a", "b"], 300))
    run = trained("data=table", "data.path=table.csv", "data.target=y", "model.dropout=0", "epochs=20")
    losses = [row["val_loss"] for row in run.history()]
    assert run.summary()["best_epoch"] == np.argmin(losses) + 1 <= 5


@pytest.mark.parametrize(
    ("version", "overrides", "expected_tolerance"),
    [
        (2, ["data=mnist"], 0),
        (2, ["data=cifar10"], 0.01),
        (2, ["experiment=cifar10_fast"], 0.01),
        (2, ["data=cifar10", "early_stopping.tolerance=0.05"], 0.05),
        (1, ["experiment=cifar10_fast"], 0),
    ],
)
def test_a_stored_sweeps_remaining_trials_keep_its_rules(version, overrides, expected_tolerance):
    sweep = migrate(Path("sweep.json"), {"format": version, "space": {"fixed": list(overrides), "axes": []}})
    trial_config = config(*sweep["space"]["fixed"])
    assert trial_config["early_stopping"]["tolerance"] == expected_tolerance
    assert trial_config["recompute_batch_norm"] is False
