import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import calibration, metrics
from support import in_process, trained, write_table

import trainer
from trainer.tasks.class_figures import reliability_figure, threshold_figures

TABLE = "data=table", "data.path=table.csv", "epochs=2", "output=run"


def predicted(*options):
    return pd.read_csv(
        io.StringIO(in_process("trainer", "predict", "run", "table.csv", *options).stdout), dtype={"prediction": str}
    )


def test_probabilities_and_json_lines():
    write_table(town=["=서울", "부산", "대구"] * 40, note=[f"=1+{n}" for n in range(120)])
    trained(*TABLE, "data.target=town")
    rows = predicted("--probabilities")
    chances = rows.filter(like="probability_")
    assert list(chances) == ["probability_=서울", "probability_대구", "probability_부산"]
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-5) and np.allclose(chances.max(axis=1), rows.confidence)
    said = in_process("trainer", "predict", "run", "table.csv", "--json", "--probabilities").stdout
    lines = [json.loads(line) for line in said.splitlines()]
    assert [line["confidence"] for line in lines] == list(rows.confidence) and lines[0]["note"] == "=1+0"
    in_process("trainer", "predict", "run", "table.csv", "--probabilities", "-o", "out.jsonl")
    assert Path("out.jsonl").read_text("utf-8") == said


@pytest.mark.parametrize(
    ("common", "rare", "positive"), [("ok", "fraud", "fraud"), ("yes", "no", "yes"), ("1", "0", "1"), ("1", "2", "2")]
)
def test_a_threshold_applies_to_the_class_that_says_yes_or_else_the_rarer(common, rare, positive):
    write_table(label=[common, common, rare] * 40)
    model = trainer.load(trained(*TABLE, "data.target=label").path)
    chances = predicted("--probabilities")[f"probability_{positive}"]
    rows = predicted("--threshold", threshold := chances.sort_values().iloc[40])
    assert list(rows.prediction == positive) == list(chances >= threshold)
    assert np.allclose(rows.confidence, chances.where(chances >= threshold, 1 - chances), atol=1e-5)
    assert list(model.predict("table.csv", threshold=float(threshold)).prediction) == list(rows.prediction)
    assert set(predicted("--threshold", 0, "--positive", common).prediction) == {common}


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("price", "--probabilities", "chooses one class"),
        ("town", "--threshold 0.3", "two classes"),
        ("grade", "--threshold 30", "from 0 to 1"),
        ("grade", "--threshold 0.3 --positive big", "no class 'big'"),
        ("grade", "--json -o out.csv", "Name the output .jsonl"),
    ],
)
def test_an_option_that_does_not_suit_is_refused(target, options, message):
    write_table()
    trained(*TABLE, f"data.target={target}")
    assert message in in_process("trainer", "predict", "run", "table.csv", *options.split(), status=2).stderr


def test_the_curves_are_scikit_learns():
    draw = np.random.RandomState(0)
    chances = draw.rand(500)
    true = draw.rand(500) < chances
    for row in threshold_figures("yes", true, chances)[0].table[::10]:
        expected = metrics.precision_recall_fscore_support(true, chances >= row["threshold"], average="binary")[:3]
        assert [row["precision"], row["recall"], row["f1"]] == pytest.approx(expected, abs=1e-4)
    points = reliability_figure("yes", true, chances).arguments["points"]
    assert np.allclose(points[:, 1::-1].T, calibration.calibration_curve(true, chances, n_bins=10))


def test_a_threshold_is_chosen_on_validation():
    write_table(rows=200, label=["a", "b"] * 100)
    run = trained(*TABLE, "data.target=label", "data.val_size=0.3", "epochs=1", "figures=true")
    assert pd.read_csv(run.path / "threshold.csv").flagged[0] == run.summary()["examples"]["val"] == 60
