"""Every pairing on a stand-in for a GPU, within the limits of MPS, which are the strictest."""

from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from pairings import PAIRINGS, paired, trained_pair
from standin import DEVICE, stand_in
from support import TINY, command, resumed, trained

import trainer
from trainer.cli.main import main


@pytest.mark.parametrize(("name", "model"), PAIRINGS)
def test_a_run_trains_resumes_and_predicts_on_a_device(name, model):
    overrides, path = paired(name, model)
    with stand_in() as kernels:
        run = trained_pair(*overrides, "device=auto", f"figures={model is None}")
        resumed(run.path, "epochs=2")
        loaded = trainer.load(run.path, ["device=auto"])
        answers = loaded.predict(Path(path)) if path else None
    assert kernels.steps >= 2 and run.summary()["device"] == "meta" and run.summary()["epochs"] == 2
    on_cpu = trainer.load(run.path)
    assert on_cpu.evaluate()["loss"] == pytest.approx(run.summary()["test"]["loss"], rel=1e-3)
    if path:
        assert answers.problem.tolist() == on_cpu.predict(Path(path)).problem.tolist()


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "rmsprop", "adagrad", "muon"])
def test_options_give_the_weights_of_the_cpu(optimizer):
    options = "accumulate=2 clip=1 penalty.l1=1e-5 histograms=true data.augment.cutout=4 loss.class_weights=balanced"
    overrides = *TINY, *options.split(), f"optimizer={optimizer}", "epochs=1"
    with stand_in("cuda"):
        theirs = trained(*overrides, "device=auto").checkpoint("last")["model"]
    torch.testing.assert_close(theirs, trained(*overrides).checkpoint("last")["model"])


def test_the_training_split_is_uploaded_once():
    with stand_in("cuda") as kernels:
        trained("model=airnet", "model.widths=[8,8]", "data.limit=600", "data.val_size=0.01", "epochs=1", "device=auto")
    assert kernels.uploads.count(600 * 28 * 28) == 2  # and the test split, which is as large


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x + torch.ones(3), "mixes devices"),
        (lambda x: x.double(), "float64"),
        (lambda x: x.to("cpu", non_blocking=True), "doesn't block"),
        (lambda x: torch.max_pool2d(x.expand(2, 2, 3, 3), 2), "contiguous"),
        (lambda x: x.sum().item(), "waits"),
        (lambda x: x[x > 0], "waits"),
        (lambda x: x.cpu(), "reads back"),
    ],
)
def test_the_stand_in_catches(fault, message):
    with stand_in() as kernels, pytest.raises(AssertionError, match=message):
        kernels.in_step = True
        fault(torch.ones(3, device=DEVICE, requires_grad=True))


def test_doctor_reports_the_machine():
    said = command("trainer", "doctor", "device=cpu").stdout
    assert f"torch {torch.__version__.partition('+')[0]}" in said and "public" in said and "All is well" in said


@pytest.mark.parametrize("sound", [True, False])
def test_doctor_finds_a_device_whose_gradients_are_wrong(sound, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["trainer", "doctor"])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    wrong = None if sound else torch.ops.aten.native_batch_norm_backward.default
    with stand_in(wrong=wrong), nullcontext() if sound else pytest.raises(SystemExit, match="1"):
        main()
    said = capsys.readouterr()
    assert "meta, since it stands in" in said.out and ("resnet trains otherwise" in said.err) != sound
