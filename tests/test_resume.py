import random
import shutil
import sys
from pathlib import Path

import pytest
import torch
from support import TINY, assert_same_run, events, resumed, stopped_after, trained
from texts import write_text

from trainer.config.catalog import list_option_names
from trainer.data.builtin.public import FashionSample
from trainer.errors import UsageError
from trainer.run.folder import Run

RANDOM = (*TINY, "epochs=3", "model.batch_norm=true", "model.dropout=0.2", "data.augment.cutout=4")  # 4 steps an epoch


def stopped(steps, *overrides):
    with stopped_after(steps):
        trained(*overrides, "output=stopped")
    return Run(Path("stopped").absolute())


@pytest.mark.parametrize("steps", [1, 4, 5, 6, 8, 12])
def test_stopped_at_any_batch_of_an_epoch(steps):
    assert stopped(steps, *RANDOM).summary()["status"] == "interrupted"
    assert_same_run(resumed("stopped"), trained(*RANDOM))


@pytest.mark.parametrize("case", range(16))
def test_stopped_twice_at_random_steps_with_random_settings(case):
    draw = random.Random(case)
    accumulate = draw.choice([1, 2, 4])
    overrides = [
        *draw.choice([RANDOM, ("model=lenet",), ("model=gru", "model.hidden=8", "model.dropout=0.2")]),
        *("data.limit=100", "epochs=4", f"batch_size={32 // accumulate}", f"accumulate={accumulate}", f"seed={case}"),
        f"optimizer={list_option_names('optimizer')[case % 6]}",
        f"scheduler={list_option_names('scheduler')[case % 8]}",
        *draw.choice([[], ["clip=0.5", "penalty.l2=1e-3"], ["early_stopping.patience=3"]]),
    ]
    if case % 8 == list_option_names("scheduler").index("plateau"):
        overrides += ["scheduler.patience=0", "early_stopping.min_delta=0.1"]
    stopped(draw.randint(1, 8), *overrides)
    with stopped_after(draw.randint(1, 7)):
        resumed("stopped")
    assert_same_run(resumed("stopped"), trained(*overrides))


def test_the_gradient_scaler_is_restored():
    overrides = (*TINY, "precision=fp16", "loss.label_smoothing=0.1")
    stopped(5, *overrides)
    broken, whole = resumed("stopped"), trained(*overrides)
    assert_same_run(broken, whole)
    assert broken.checkpoint("last")["scaler"] == whole.checkpoint("last")["scaler"] != {}


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_fused_optimizers_take_state_that_was_saved_in_another_layout(optimizer):
    overrides = "data.limit=100", "batch_size=32", "epochs=2", f"optimizer={optimizer}"
    run = stopped(3, *overrides)
    checkpoint = run.checkpoint("last")
    assert not all(value.is_contiguous() for state in checkpoint["optimizer"].values() for value in state.values())
    for state in checkpoint["optimizer"].values():
        state |= {name: value.contiguous() for name, value in state.items()}
    run.write_checkpoint("last", checkpoint)
    assert_same_run(resumed("stopped"), trained(*overrides))


def test_a_moved_run_resumes_from_another_folder(monkeypatch):
    stopped(6, *RANDOM)
    Path("elsewhere").mkdir()
    shutil.move("stopped", "elsewhere/資料 (1)")
    monkeypatch.chdir("elsewhere")
    assert_same_run(resumed("資料 (1)"), trained(*RANDOM))
    assert not Path("../stopped").exists()


def test_curves_strictly_increase_after_going_back_to_an_older_checkpoint():
    stopped(6, *RANDOM)
    shutil.copy("stopped/last.pt", "older.pt")
    with stopped_after(5):
        resumed("stopped")
    shutil.copy("older.pt", "stopped/last.pt")
    run = resumed("stopped")
    assert [row["epoch"] for row in run.history()] == [1, 2, 3]
    for folder, name in (("train", "loss"), ("val", "accuracy"), (".", "learning_rate")):
        assert [step for tag, step, _ in events(run.path / folder) if tag == name] == [1, 2, 3]


def test_overrides_are_applied_and_logged():
    stopped(6, *RANDOM, "scheduler=constant")
    run = resumed("stopped", "optimizer.lr=0.5e-3", "epochs=4", "batch_size=16", "accumulate=2", "device=auto")
    assert [row["lr"] for row in run.history()] == [0.002, 0.0005, 0.0005, 0.0005]
    assert (run.config()["epochs"], run.config()["optimizer"]["lr"]) == (4, 0.0005)
    assert "Changed: optimizer.lr=0.5e-3 epochs=4" in (run.path / "train.log").read_text("utf-8")


def test_a_finished_run_takes_more_epochs():
    trained(*RANDOM, "scheduler=constant", "output=short")
    with pytest.raises(UsageError, match="Set epochs above 3"):
        resumed("short", "optimizer.lr=0.1")
    assert_same_run(resumed("short", "epochs=5"), trained(*RANDOM, "scheduler=constant", "epochs=5"))


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("model.width=8", "weights belong to the model"),
        ("model=vgg", "weights belong to the model"),
        ("optimizer=sgd", "belongs to the optimizer"),
        ("optimizer._target_=os.system", "can't change"),
        ("data.limit=50", "belong to its data"),
        ("seed=3", "random state"),
        ("batch_size=8", "must stay 32"),
        ("epochs=1", "Set epochs above 1"),
        ("optimizer.lrr=1", "Did you mean 'optimizer.lr'"),
        ("optimizer.lr=abc", "must be a number"),
        ("device=cuda:99", "use cuda:99"),
    ],
)
def test_other_overrides_are_refused_and_change_nothing(override, expected):
    run = stopped(6, *RANDOM)
    before = {path: path.read_bytes() for path in run.path.glob("[!.]*.*")}
    with pytest.raises(UsageError, match=expected):
        resumed("stopped", override)
    assert before == {path: path.read_bytes() for path in run.path.glob("[!.]*.*")}


def test_changed_data_is_noticed(monkeypatch):
    stopped(6, *RANDOM)
    arrays = FashionSample().arrays()
    arrays.images[:5000, 0, 0] += 1
    monkeypatch.setattr(FashionSample, "arrays", lambda _: arrays)
    with pytest.raises(UsageError, match="The data has changed"):
        resumed("stopped")


def test_a_long_epoch_is_saved_on_the_way(monkeypatch):
    monkeypatch.setattr("trainer.engine.guards.SAVE_INTERVAL_SECONDS", -1)
    positions, write = [], Run.write_checkpoint
    monkeypatch.setattr(Run, "write_checkpoint", lambda *a: (positions.append(a[2].get("position")), write(*a)))
    trained(*TINY, "epochs=1")
    assert positions[:5] == [0, 1, 2, 3, 4]


def test_a_compiled_run_is_saved_for_an_eager_model(monkeypatch):
    compile_ = torch.compile
    monkeypatch.setenv("CXX", sys.executable)  # this backend needs no compiler
    monkeypatch.setattr(torch, "compile", lambda model: compile_(model, backend="eager"))
    stopped(6, *TINY, "compile=true")
    assert_same_run(resumed("stopped", "compile=false"), trained(*TINY))


def test_histograms_and_samples_of_earlier_epochs_stay_each_once():
    trained(*write_text("corpus"), "model.hidden=8", "data.limit=20", "epochs=2", "histograms=true", "output=run")
    resumed("run", "epochs=3")
    logged = events(resumed("run", "epochs=4").path)
    for name in ("weights/head.weight", "samples/text_summary"):
        assert [step for tag, step, _ in logged if tag == name] == [1, 2, 3, 4]
