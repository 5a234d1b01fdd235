"""Run folders that each release wrote, which must work for ever. `formats/write.py` makes those of a new format."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import command, config, import_onnxruntime, resumed

import trainer
from trainer.data.io.table import read_entire_table
from trainer.data.reading import Reading
from trainer.data.tabular.spec import TableSpec
from trainer.run.folder import FORMAT, Run
from trainer.run.migrations import migrate
from trainer.values import flatten

pytestmark = pytest.mark.filterwarnings("ignore:run was interrupted")  # stored runs are unfinished, to be resumed

FORMATS = Path(__file__).with_name("formats")
SAVED = sorted(FORMATS.glob("[0-9]*/*"))
RUNS = [folder for folder in SAVED if folder.name != "sweep"]


def each(folders):
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: f"{folder.parent.name}-{folder.name}")


def unpacked(folder):
    """What the release answered, and the overrides that say where the data is now."""
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    expected = json.loads(Path("expected.json").read_bytes())
    return expected, [f"data.path={expected['data']}"] if expected["data"] else []


def test_every_format_has_a_run_of_every_kind():
    kinds = {folder.name for folder in SAVED if folder.parent.name == "1"}
    assert len(kinds) == 11
    for version in range(1, FORMAT):
        assert {folder.name for folder in (FORMATS / str(version)).iterdir()} >= kinds


@each(SAVED)
def test_it_predicts_and_scores_as_it_did(folder):
    expected, moved = unpacked(folder)
    model = trainer.load("run", moved)
    rows, before = pd.read_csv(io.StringIO(model.predict(expected["inputs"]).to_csv(index=False))), "predictions.csv"
    pd.testing.assert_frame_equal(rows.replace(r"\\", "/", regex=True), pd.read_csv(before), rtol=1e-4)
    assert model.evaluate() == pytest.approx(expected["scores"], rel=1e-4)


@each([folder for folder in SAVED if folder.name != "pairs"])
def test_it_exports(folder):
    onnxruntime = import_onnxruntime()
    unpacked(folder)
    trainer.load("run").export("model.onnx")
    assert onnxruntime.InferenceSession("model.onnx").get_inputs()[0].shape[0] == "batch"


@each(RUNS)
def test_it_resumes_to_the_end_that_the_release_reached(folder):
    expected, moved = unpacked(folder)
    first_epoch = Run(Path("run")).history()[0]
    run = resumed("run", *moved)
    assert (run.summary()["status"], run.summary()["epochs"]) == ("finished", 3)
    assert run.history()[0] == pytest.approx(first_epoch, nan_ok=True)
    tolerance = 0.1 if folder.name == "folder" else 1e-3  # it trains in bfloat16 only on some CPUs
    assert run.summary()["val"]["loss"] == pytest.approx(expected["finished"]["loss"], rel=tolerance)
    assert trainer.load("run").evaluate() == run.summary()["test"]


@each([folder for folder in RUNS if folder.name == "table"])
def test_it_is_refused_on_changed_data(folder):
    _, moved = unpacked(folder)
    Path("data/table.csv").write_text(Path("data/table.csv").read_text("utf-8").replace("Oslo", "Lima", 3), "utf-8")
    with pytest.raises(trainer.UsageError, match="data has changed"):
        resumed("run", *moved)


@each([folder for folder in SAVED if folder.name == "sweep"])
def test_a_sweep_goes_on_and_ranks_old_trials_with_new_ones(folder):
    unpacked(folder)
    done = command("trainer", "resume", "run", "search.trials=3")
    assert Run(Path("run/2")).summary()["status"] == "finished"
    assert [line.split()[0] for line in done.stdout.splitlines()[:4]] == ["#", "1", "2", "3"]


@pytest.mark.parametrize(
    ("typed", "key", "then"),
    [
        (["data=cifar10"], "optimizer.lr", 0.03),
        (["data=cifar10"], "data.augment.grow", None),
        (["data=series", "data.path=."], "data.window", 30),
    ],
)
def test_an_old_sweeps_remaining_trials_keep_its_defaults(typed, key, then):
    pinned = migrate(Path("sweep.json"), {"space": {"fixed": list(typed), "axes": []}})["space"]["fixed"]
    assert flatten(config(*pinned))[key] == then != flatten(config(*typed))[key]


@pytest.mark.parametrize(("version", "expected"), [(1, ['"flat', '"tall"']), (2, ['"flat', "tall"])])
def test_a_tsv_file_keeps_the_quoting_of_its_format(version, expected):
    Path("boxes.tsv").write_text("shape\tprice\n" + '"tall"\t9.5\n"flat\t1.5\n' * 30, "utf-8")
    saved = Run(FORMATS / str(version) / "table" / "run").schema()
    reading = Reading("predict", table_spec=TableSpec.from_json(saved["table_spec"]))
    assert sorted(read_entire_table("boxes.tsv", reading)["shape"].distinct) == expected
