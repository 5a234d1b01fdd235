"""Every pairing on a real GPU, with the defaults that it has there."""

import gc
from pathlib import Path

import pytest
import torch
from pairings import PAIRINGS, paired, trained_pair
from support import TINY, events, needs_cuda, resumed, trained, with_faulty_model

import trainer
from trainer.engine.graph import CudaGraphRecorder

pytestmark = needs_cuda


@pytest.fixture
def captures(monkeypatch):
    made, capture = [], CudaGraphRecorder.capture
    monkeypatch.setattr(CudaGraphRecorder, "capture", lambda *arguments: made.append(1) or capture(*arguments))
    return made


@pytest.mark.parametrize(("name", "model"), PAIRINGS)
def test_a_run_trains_resumes_and_predicts(name, model):
    overrides, path = paired(name, model)
    run = trained_pair(*overrides, "device=auto", "precision=auto", "epochs=5", f"figures={model is None}")
    resumed(run.path, "epochs=10")
    assert run.summary()["device"].startswith("cuda") and run.summary()["epochs"] > 5
    on_cpu, on_gpu = trainer.load(run.path), trainer.load(run.path, ["device=cuda"])
    assert on_cpu.evaluate()["loss"] == pytest.approx(run.summary()["test"]["loss"], rel=1e-3, abs=1e-5)
    if path:
        assert on_gpu.predict(Path(path)).problem.tolist() == on_cpu.predict(Path(path)).problem.tolist()


@pytest.mark.parametrize(("name", "model"), PAIRINGS)
def test_graphs_give_the_eager_losses(name, model, captures):
    overrides = *paired(name, model)[0], "device=cuda", "epochs=8", "optimizer=sgd", "optimizer.lr=1e-4"
    graphed, eager = (trained_pair(*overrides, f"graph={graph}").history() for graph in ("auto", "false"))
    assert bool(captures) == (model != "timm")  # which has no trained weights here, and so isn't frozen
    for key in ("train_loss", "val_loss"):
        assert [row[key] for row in graphed] == pytest.approx([row[key] for row in eager], rel=5e-3)


def test_a_model_of_the_user_is_not_captured_unasked(captures):
    run = trained(*with_faulty_model()[2:], "device=cuda", "epochs=4", folders=[Path()])
    assert run.summary()["status"] == "finished" and not captures


def test_a_step_is_not_captured_without_room_for_it(captures, monkeypatch):
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda _: (1000, 1 << 30))
    assert trained(*TINY, "device=cuda", "epochs=4").summary()["status"] == "finished" and not captures


def test_histograms_show_the_gradients_of_a_replayed_step():
    def norms(graph):
        run = trained(
            *TINY, "device=cuda", "epochs=6", "optimizer=sgd", "precision=fp32", "histograms=true", f"graph={graph}"
        )
        folders = {file.parent for file in run.path.rglob("events.*")}
        return [value.histo.sum_squares for one in folders for tag, _, value in events(one) if "gradients/" in tag]

    graphed = norms(True)
    assert graphed and graphed == pytest.approx(norms(False), rel=1e-2)


@pytest.mark.parametrize("model", ["lenet", "resnet", "lstm"])
def test_a_sweep_frees_the_graphs_of_its_earlier_trials(model):
    held = []
    for _ in range(3):
        trained(f"model={model}", "data.limit=640", "epochs=1", "device=cuda")
        gc.collect()
        held.append(torch.cuda.memory_allocated())
    assert held[2] == held[1]
