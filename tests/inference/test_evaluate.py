import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from kinds import KINDS, job
from support import command, trained, write_photos

import trainer


@pytest.mark.parametrize("kind", KINDS)
def test_evaluate_reproduces_the_summary(kind):
    run = trained(*job(kind)[0])
    assert trainer.load(run.path).evaluate() == run.summary()["test"]


@pytest.mark.parametrize("kind", ["folder", "table", "several", "text", "tagged", "corpus", "pairs"])
def test_a_labelled_file_scores_as_it_did_as_the_test_file(kind):
    overrides, path = job(kind)
    if kind == "folder":
        write_photos(held := "held", ("貓", "=1+1"), 5)
    else:
        lines = Path(path).read_text("utf-8").split("\n")
        held, cut = f"held{Path(path).suffix}", lines.index("", 100) if kind == "tagged" else 40
        Path(held).write_text("\n".join(lines[:cut]), "utf-8")
    run = trained(*overrides, f"data.test_path={held}")
    shutil.rmtree("data")
    assert trainer.load(run.path).evaluate(held) == pytest.approx(run.summary()["test"])


def test_a_series_is_scored_on_the_steps_that_its_model_never_saw():
    overrides, path = job("series")
    run = trained(*overrides)
    pd.read_csv(path)[100:].to_csv("end.csv", index=False)
    with pytest.warns(UserWarning, match="test split on"):
        assert trainer.load(run.path).evaluate("end.csv")["mae"] == pytest.approx(run.summary()["test"]["mae"])


def test_data_that_has_moved_or_changed_is_named():
    overrides, path = job("table")
    run = trained(*overrides)
    shutil.move(path, "moved.csv")
    with pytest.raises(trainer.UsageError, match="needs the run's own data"):
        trainer.load(run.path).evaluate()
    assert trainer.load(run.path, ["data.path=moved.csv"]).evaluate() == run.summary()["test"]
    pd.read_csv("moved.csv")[5:].to_csv(path, index=False)
    with pytest.raises(trainer.UsageError, match="has changed"):
        trainer.load(run.path).evaluate()


def test_a_class_that_the_model_lacks_is_named():
    run = trained(*job("folder")[0])
    write_photos("held", ("狗", "貓"), 2)
    with pytest.raises(trainer.UsageError, match="'狗' has no training examples"):
        trainer.load(run.path).evaluate("held")


def test_the_command_prints_one_json_object_and_draws():
    run = trained(*job("table")[0])
    done = command("trainer", "evaluate", "latest", "device=cpu", "--json", "--figures", "drawn")
    assert json.loads(done.stdout) == run.summary()["test"]
    assert {path.name for path in Path("drawn").iterdir()} == {"curves.png", "errors.png"}
    assert "not empty" in command("trainer", "evaluate", "latest", "--figures", "drawn", status=2).stderr
