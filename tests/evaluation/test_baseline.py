"""What the summary says of a model that doesn't beat the baseline."""

import numpy as np
import pandas as pd
import pytest
from support import trained

from trainer.evaluation.baseline import describe_baseline_losses
from trainer.evaluation.evaluator import Result
from trainer.report.terminal import result, verdict


@pytest.mark.parametrize(
    ("metric", "score", "interval", "baseline", "expected"),
    [
        ("mase", 1.19, [1.0, 1.4], 1.14, "test mase is 1.1900 against 1.1400. That is within the 95% interval"),
        ("mase", 1.19, [1.17, 1.21], 1.14, "test mase is 1.1900 against 1.1400. That is outside the 95% interval"),
        ("accuracy", 0.4, [0.35, 0.45], 0.6, "test accuracy is 0.4000 against 0.6000. That is outside"),
        ("y/rmse", 3.0, None, 2.0, "test y/rmse is 3.0000 against 2.0000. The test split is too small"),
    ],
)
def test_a_worse_score_is_stated_with_its_noise(metric, score, interval, baseline, expected):
    scores = Result({metric: score}, {metric: interval} if interval else {}, {metric: baseline}, [], [])
    (sentence,) = describe_baseline_losses(scores, [metric, metric])
    assert sentence.startswith(f"Worse than the baseline: {expected}")


@pytest.mark.parametrize(
    ("metric", "score", "baseline"),
    [
        ("accuracy", 0.7, {"accuracy": 0.6}),
        ("rmse", 1.0, {"rmse": 2.0}),
        ("rmse", 2.000001, {"rmse": 2.0}),
        ("rmse", float("nan"), {"rmse": 2.0}),
        ("bleu", 0.0, {}),
    ],
)
def test_a_score_that_is_not_worse_gets_no_remark(metric, score, baseline):
    assert describe_baseline_losses(Result({metric: score}, {}, baseline, [], []), [metric]) == []


def test_a_forecast_of_a_seasonal_random_walk_loses_to_seasonal_naive():
    sales = (500 + np.random.default_rng(4).normal(0, 8, (60, 7)).cumsum(0)).ravel().round(1)
    pd.DataFrame({"date": pd.date_range("2022-01-03", periods=420), "sales": sales}).to_csv("sales.csv", index=False)
    overrides = ("data=series", "data.path=sales.csv", "data.target=sales", "data.horizon=7", "model=linear")
    summary = trained(*overrides, "epochs=10").summary()
    assert summary["test"]["mase"] > summary["baseline"]["mase"]
    assert f"Worse than the baseline: test mase is {summary['test']['mase']:.4f}" in result(summary).plain


def train_without_a_column(*overrides, is_learnable=False):
    """Train on noise columns. The constant column `site` is left out."""
    random = np.random.RandomState(0)
    frame = pd.DataFrame(random.randn(600, 8)).add_prefix("x").round(3)
    target = frame["x0"] if is_learnable else random.randn(600).round(3)
    frame.assign(site="north", y=target + 0.1 * random.randn(600)).to_csv("table.csv", index=False)
    return trained("data=table", "data.path=table.csv", "data.target=y", *overrides).summary()


def test_left_out_columns_are_named_before_the_learning_rate():
    summary = train_without_a_column("model=linear", "epochs=10")
    assert summary["verdict"]["name"] == "not learning"
    assert list(summary["verdict"]["left_out"]) == ["site"]
    text = verdict(summary)
    assert text.index("left out: site (") < text.index("If not, try optimizer.lr=")


def test_left_out_columns_are_named_when_the_model_only_memorises():
    summary = train_without_a_column("model.dropout=0", "epochs=20", "data.val_size=0")
    assert summary["train"]["r2"] > 0.5
    assert verdict(summary).startswith("Not learning: test rmse is ")
    assert "left out: site (" in verdict(summary)


def test_left_out_columns_are_not_blamed_when_the_model_learns():
    summary = train_without_a_column("model=linear", "epochs=10", is_learnable=True)
    assert summary["test"]["r2"] > 0.9
    assert "left out" not in verdict(summary)
    assert not [remark for remark in summary["remarks"] if "baseline" in remark]
