"""Each verdict on a run that deserves it, and then the same run with the advice taken."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import assembled, config, loaded, trained

from trainer.config.settings import Settings
from trainer.evaluation.advice import advise
from trainer.evaluation.verdict import Evidence, diagnose
from trainer.report.terminal import result


def write_points(name="points.csv", rows=1500, noise=0.1, useless=0, shift=0.0, seed=0):
    draw = np.random.RandomState(seed)
    x = draw.randn(rows, 2 + useless)
    y = x[:, 0] + x[:, 0] * x[:, 1] + shift * x[:, 1] + noise * draw.randn(rows)
    pd.DataFrame(x).add_prefix("x").assign(y=y).round(4).to_csv(name, index=False)
    return "data=table", f"data.path={name}", "data.target=y"


def advised(name, *overrides):
    """The validation errors before and after."""
    before = trained(*overrides).summary()
    assert before["verdict"]["name"] == name
    assert f"Try {' '.join(before['verdict']['try'])}" in result(before).plain
    return before["val"]["loss"], trained(*overrides, *before["verdict"]["try"]).summary()["val"]["loss"]


@pytest.mark.parametrize("mistake", ["optimizer.lr=1e-8", "penalty.l1=10"])
def test_not_learning(mistake):
    before, after = advised("not learning", *write_points(), "epochs=6", mistake)
    assert after < before / 2


def test_not_learning_at_too_high_a_rate():
    before, after = advised("not learning", "data.limit=1000", "epochs=2", "optimizer=adam", "optimizer.lr=1")
    assert after < before / 2


def test_underfitting():
    before, after = advised("underfitting", *write_points(rows=4000), "model=linear", "epochs=6")
    assert after < before / 2


def test_overfitting():
    plain = "data.augment.crop=0", "data.augment.flip=false", "model=mlp", "batch_size=32"
    before, after = advised("overfitting", "data.limit=200", "epochs=12", *plain)
    assert after < before


def test_overfitting_on_a_table():
    points = write_points(rows=1000, noise=0.5, useless=20)
    before, after = advised("overfitting", *points, "model.dropout=0", "model.bins=0", "epochs=30")
    assert after < before


@pytest.mark.parametrize(("last_loss", "expected"), [(0.33, "still improving"), (0.46, "overfitting")])
def test_a_gap_is_overfitting_only_once_the_validation_loss_has_levelled_off(last_loss, expected):
    accuracies = {"train": 0.966, "val": 0.913, "test": 0.905}
    epochs = (0.8, 0.8, 0.72), (0.47, 0.47, 0.86), (0.27, last_loss, 0.913)
    run = Evidence(
        metric="accuracy",
        scores={split: {"accuracy": accuracy, "loss": 0.3} for split, accuracy in accuracies.items()},
        baselines={split: {"accuracy": 0.1, "loss": 2.3} for split in accuracies},
        sizes=dict.fromkeys(accuracies, 5000),
        margin=0.008,
        history=[dict(zip(("train_loss", "val_loss", "val_accuracy"), epoch, strict=True)) for epoch in epochs],
        best_epoch=3,
    )
    assert diagnose(run)[0] == expected


def test_still_improving():
    before, after = advised("still improving", *write_points(), "epochs=2", "optimizer.lr=1e-3")
    assert after < 0.8 * before


def test_validation_and_test_disagree():
    for seed, name in enumerate(("test.csv", "alike.csv"), 1):
        write_points(name, 400, shift=1.0, seed=seed)
    overrides = (*write_points(), "data.test_path=test.csv", "epochs=6")
    verdict = trained(*overrides).summary()["verdict"]
    assert verdict["name"] == "validation and test disagree" and verdict["try"][0].startswith("data.val_path=")
    summary = trained(*overrides, "data.val_path=alike.csv").summary()
    assert summary["val"]["rmse"] == pytest.approx(summary["test"]["rmse"], rel=0.15)


@pytest.mark.parametrize("points", [{"rows": 100}, {"noise": 2.0, "rows": 3000}])
def test_silence_where_examples_are_few_or_the_error_is_the_datas_own(points):
    assert trained(*write_points(**points), "model.bins=0", "model.width=32", "epochs=10").summary()["verdict"] is None


def test_training_examples_are_scored_without_dropout_or_augmentation():
    run = trained(
        "model=mlp", "model.dropout=0.8", "data.augment.crop=4", "data.limit=500", "batch_size=32", "epochs=4"
    )
    assert run.summary()["train"]["accuracy"] > run.history()[-1]["train_accuracy"] + 0.1


def test_random_splits_of_one_set_never_disagree():
    accuracies = {"train": 0.95, "val": 0.95, "test": 0.85}
    run = Evidence(
        metric="accuracy",
        scores={split: {"accuracy": accuracy, "loss": 0.3} for split, accuracy in accuracies.items()},
        baselines={split: {"accuracy": 0.1, "loss": 2.3} for split in accuracies},
        sizes=dict.fromkeys(accuracies, 5000),
        margin=0.008,
        history=[{"train_loss": 0.3, "val_loss": 0.3, "val_accuracy": 0.95}],
        best_epoch=1,
    )
    assert diagnose(run)[0] == "validation and test disagree" and diagnose(run, splits_may_differ=False) is None
    assert not loaded("data.limit=10").splits_may_differ and not loaded(*write_points()).splits_may_differ


@pytest.mark.parametrize("verdicts", list(itertools.permutations(["not learning", "overfitting", "underfitting"], 2)))
def test_following_advice_never_leads_back(verdicts):
    overrides, seen = [*write_points(), "epochs=20"], []
    parts = assembled(*overrides)
    parts.loop.history = [{}] * 20
    for verdict in verdicts * 5:
        settings = Settings.of(config(*overrides))
        if advice := advise(verdict, settings, parts.data, parts.loop):
            assert settings not in seen
            seen.append(settings)
            overrides += advice
    assert seen
