from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from kinds import job
from matplotlib.figure import Figure
from sklearn import metrics
from support import TINY, assert_same_run, events, trained

import trainer
from trainer.report import class_plots

CLASSES = {"curves", "confusion", "classes", "mistakes"}
EXPECTED = {
    "sample": CLASSES,
    "several": {"curves", "errors_1", "confusion_2", "classes_2", "mistakes_2", "threshold_2", "reliability_2"},
    "series": {"curves", "errors", "forecast"},
    "tagged": CLASSES,
    "pairs": {"curves", "attention"},
}


@pytest.mark.parametrize("kind", EXPECTED)
def test_each_figure_is_in_the_folder_and_in_tensorboard(kind):
    run = trained(*job(kind)[0], "figures=auto", "epochs=1")
    assert {path.stem for path in run.path.glob("*.png")} == EXPECTED[kind]
    logged = {tag: value.image.encoded_image_string for tag, _, value in events(run.path)}
    for name in EXPECTED[kind]:
        assert logged[f"pictures/{name}"] == (run.path / f"{name}.png").read_bytes()
        with PIL.Image.open(run.path / f"{name}.png") as image:
            assert np.asarray(image).std() > 5


def test_the_tables_agree_with_the_summary_and_with_predict():
    run = trained(*job("text")[0], "figures=true", "optimizer.lr=1e-5")
    classes, mistakes = (pd.read_csv(run.path / f"{name}.csv") for name in ("classes", "mistakes"))
    assert classes["f1"].mean() == pytest.approx(run.summary()["test"]["f1"], abs=1e-4)
    assert len(mistakes) == round(classes["examples"].sum() * (1 - run.summary()["test"]["accuracy"]))
    assert mistakes["confidence"].is_monotonic_decreasing
    rows = trainer.load(run.path).predict(mistakes["example"])
    assert rows["prediction"].tolist() == mistakes["predicted"].tolist()
    np.testing.assert_allclose(rows["confidence"], mistakes["confidence"], atol=1e-4)


def test_precision_against_recall_is_scikit_learns():
    draw = np.random.RandomState(0)
    positive, scores = draw.rand(200) < 0.3, draw.rand(200).round(1)
    precision, recall, _ = metrics.precision_recall_curve(positive, scores)
    np.testing.assert_allclose(class_plots.precision_recall(positive, scores), (recall[::-1], precision[::-1]))


def test_100_class_names_stay_text_and_none_covers_another(monkeypatch):
    names, drawn = ["$x^$", "[red]", "=1+1", *(f"class {n}" for n in range(97))], []
    monkeypatch.setattr("trainer.report.figures.Figure", lambda *a, **k: drawn.append(Figure(*a, **k)) or drawn[0])
    class_plots.draw_confusion(
        Path("confusion.png"), "kind", names, 9 * np.eye(100, dtype=int) + np.eye(100, k=1, dtype=int)
    )
    rows = drawn[0].axes[0].texts[100:]
    assert [text.get_text() for text in rows] == names
    assert (
        max(box.count_overlaps([text.get_window_extent() for text in rows]) for box in [rows[50].get_window_extent()])
        == 1
    )


def test_histograms_are_an_option_that_changes_no_weight():
    plain, watched = trained(*TINY), trained(*TINY, "histograms=true")
    assert not any(value.HasField("histo") for _, _, value in events(plain.path))
    found = {(tag, step): value.histo for tag, step, value in events(watched.path)}
    assert all(found[f"{kind}/head.weight", 2].sum_squares > 0 for kind in ("weights", "gradients"))
    assert_same_run(plain, watched)
