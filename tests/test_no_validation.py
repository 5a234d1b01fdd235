"""`data.val_size=0`: training on every example, and keeping the last weights."""

from pathlib import Path

import numpy as np
import pytest
from kinds import KINDS, job
from support import (
    TINY,
    assembled,
    assert_same_run,
    assert_same_weights,
    command,
    config,
    events,
    in_process,
    loaded,
    resumed,
    serve_tiny_models,
    stopped_after,
    trained,
    write_photos,
    write_table,
)

import trainer
from trainer.data.splits import by_time, three_ways
from trainer.errors import UsageError
from trainer.values import Splitting

NO_VALIDATION = "data.val_size=0"


def test_validation_rows_join_the_training_split_and_the_test_split_is_unchanged():
    labels = np.arange(200) % 3
    origins = np.full(200, "train")
    for split_rows in (
        lambda splitting: three_ways(labels, origins, splitting),
        lambda splitting: by_time(np.arange(200.0), labels, origins, splitting),
    ):
        default_rows = split_rows(Splitting())
        rows = split_rows(Splitting(val_size=0))
        assert rows.val.tolist() == []
        assert rows.test.tolist() == default_rows.test.tolist()
        assert rows.train.tolist() == sorted([*default_rows.train, *default_rows.val])


def test_folds_and_a_validation_file_still_give_a_validation_split():
    write_table()
    write_table("val.csv", rows=30, size=np.arange(30) + 0.5)
    overrides = ("data=table", "data.path=table.csv", "data.target=price", NO_VALIDATION)
    assert loaded(*overrides).sizes == {"train": 102, "val": 0, "test": 18}
    assert loaded(*overrides, "data.folds=3").sizes == {"train": 68, "val": 34, "test": 18}
    assert loaded(*overrides, "data.val_path=val.csv").sizes == {"train": 102, "val": 30, "test": 18}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "series"])
def test_every_kind_of_data_keeps_and_tests_the_last_weights(kind):
    overrides, _ = job(kind)
    run = trained(*overrides, NO_VALIDATION, "early_stopping.patience=0")
    summary = run.summary()
    assert summary["val"] == {}
    assert summary["examples"]["val"] == 0
    assert summary["best_epoch"] == summary["epochs"] == summary["planned_epochs"]
    assert "train_loss" in run.history()[0]
    assert not [name for name in run.history()[0] if name.startswith("val_")]
    assert_same_weights(run.checkpoint("best")["model"], run.checkpoint("last")["model"])
    assert trainer.load(run.path).evaluate() == summary["test"]


def test_an_ensemble_trains_predicts_draws_explains_and_reports():
    write_table()
    arguments = ("table.csv", "data.target=grade", "model=ensemble", "epochs=3", NO_VALIDATION, "output=run")
    output = in_process("train", *arguments)
    assert "102 train, 0 validation, 18 test" in output.stderr
    assert "Kept the last weights: there is no validation split." in output.stdout
    assert {"curves.png", "confusion.png"} <= {path.name for path in Path("run").glob("*.png")}
    assert len(trainer.load("run").predict("table.csv")) == 120
    in_process("trainer", "explain", "run")
    in_process("trainer", "report", "run")
    (report_path,) = Path().rglob("*.html")
    assert "Kept the last weights" in report_path.read_text("utf-8")
    assert "chose the best epoch" not in report_path.read_text("utf-8")


def test_a_frozen_encoder_trains(monkeypatch):
    serve_tiny_models(monkeypatch)
    write_photos()
    summary = trained("data=folder", "data.path=photos", "model=timm", "epochs=2", NO_VALIDATION).summary()
    assert summary["examples"]["train"] + summary["examples"]["test"] == 36
    assert summary["best_epoch"] == 2


def test_resuming_is_exact_and_logs_each_epoch_once():
    overrides = (*TINY, "epochs=3", NO_VALIDATION)
    with stopped_after(6):
        trained(*overrides, "output=run")
    assert_same_run(resumed("run"), trained(*overrides))
    assert [step for tag, step, _ in events("run/train") if tag == "loss"] == [1, 2, 3]


def test_a_time_limit_ends_the_run():
    summary = trained(*TINY, "epochs=null", "time_limit=1", NO_VALIDATION).summary()
    assert summary["best_epoch"] == summary["epochs"] >= 1


def test_a_grid_lists_test_scores_without_ranking_them():
    output = command("train", "-m", *TINY, NO_VALIDATION, "seed=0,1", "search.jobs=1", "output=sweep").stdout
    scores = [trainer.load(f"sweep/{index}").summary["test"]["accuracy"] for index in range(2)]
    assert "test accuracy" in output
    assert f"{np.mean(scores):.4f} ±" in output
    assert "not ranked" in output
    with pytest.raises(UsageError, match="no single best run"):
        trainer.load("sweep")


def test_a_search_is_refused_before_it_creates_a_directory():
    arguments = ("-m", *TINY, NO_VALIDATION, "search=random", "optimizer.lr=0.1,0.01", "output=sweep")
    assert "search=random compares trials on validation data" in in_process("train", *arguments, status=2).stderr
    assert not Path("sweep").exists()


def test_a_plateau_schedule_and_a_series_are_refused():
    with pytest.raises(UsageError, match=r"scheduler=plateau .* data\.val_size=0"):
        assembled(*TINY, NO_VALIDATION, "scheduler=plateau")
    with pytest.raises(UsageError, match=r"A forecaster .* data\.val_size=0"):
        config(*job("series")[0], NO_VALIDATION)
