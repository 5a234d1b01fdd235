import gc

import pytest
import torch
from support import TINY, assert_same_weights, looped, needs_cuda, resumed, stopped_after, trained, write_table
from texts import write_text

from trainer.engine.graph import STREAMS_BEFORE_COLLECTION, CudaGraphRecorder, StreamPool
from trainer.errors import UsageError

OPTIMIZERS = ["sgd", "adam", "adamw", "rmsprop", "adagrad", "muon"]
STEADY = "data.limit=300", "batch_size=32", "epochs=2", "data.augment.cutout=4", "clip=1"


class Rerun(CudaGraphRecorder):
    """Stands in for CUDA: a replay runs the captured call again, so it too sees only what that call was given."""

    def __init__(self, device):
        pass

    def has_free_memory(self):
        return True

    def run(self, work):
        return work()

    def capture(self, work):
        loss = torch.zeros(())
        return lambda: loss.copy_(work()), loss


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("accumulate", [1, 2])
def test_fixed_inputs_and_a_tensor_rate_give_the_eager_weights(monkeypatch, optimizer, accumulate):
    monkeypatch.setattr("trainer.engine.graph.CudaGraphRecorder", Rerun)
    monkeypatch.setattr("trainer.training.build.should_use_graphs", lambda setting, *_: setting is True)
    overrides = *TINY, *STEADY, "model.activation=tanh", f"optimizer={optimizer}", f"accumulate={accumulate}"
    graphed, eager = looped(*overrides, "graph=true"), looped(*overrides)
    assert len(graphed.learner.graphs) == 1  # the short last batch has come only twice
    assert_same_weights(graphed.learner.model.state_dict(), eager.learner.model.state_dict(), 1e-4)
    assert graphed.history[-1]["train_loss"] == pytest.approx(eager.history[-1]["train_loss"], rel=1e-4)


def test_without_a_gpu_a_graph_is_refused():
    with pytest.raises(UsageError, match="needs a CUDA GPU"):
        trained(*TINY, "graph=true")


def test_live_recorders_have_distinct_streams_and_freed_ones_are_reused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: object())
    pool = StreamPool(torch.device("cuda"))
    live_recorder = Rerun(None)
    live_stream = pool.acquire_stream(live_recorder)
    for _ in range(10):
        recorder = Rerun(None)
        recorder.cycle = recorder
        assert pool.acquire_stream(recorder) is not live_stream
    assert pool.stream_count <= STREAMS_BEFORE_COLLECTION


@needs_cuda
def test_cuda_graph_replays_after_another_recorders_graph_is_freed():
    device = torch.device("cuda", 0)
    matrix = torch.randn(32768, 640, device=device, dtype=torch.bfloat16)

    def multiply():
        return matrix.T @ matrix  # a long reduction, for which cuBLAS uses its workspace

    recorder = CudaGraphRecorder(device)
    expected = recorder.run(multiply)
    replay, result = recorder.capture(multiply)
    other_recorder = CudaGraphRecorder(device)
    assert other_recorder.stream != recorder.stream
    other_recorder.run(multiply)
    other_recorder.capture(multiply)
    del other_recorder
    gc.collect()
    torch.cuda.empty_cache()
    replay()
    torch.testing.assert_close(result, expected)


def assert_graph_equals_eager(*overrides):
    graphed, eager = (looped(*overrides, "device=cuda", "precision=fp32", f"graph={graph}") for graph in (True, False))
    assert graphed.learner.graphs
    assert_same_weights(graphed.learner.model.state_dict(), eager.learner.model.state_dict(), 2e-3)
    assert graphed.history[-1]["train_loss"] == pytest.approx(eager.history[-1]["train_loss"], rel=2e-3)


@needs_cuda
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_cuda_graph_equals_eager_for_each_optimizer(optimizer):
    assert_graph_equals_eager(*TINY, *STEADY, "model.dropout=0", "model.activation=tanh", f"optimizer={optimizer}")


@needs_cuda
@pytest.mark.parametrize("model", ["lenet", "resnet", "lstm", "airnet data.augment.grow=0.7"])
def test_cuda_graph_equals_eager_for_each_model(model):
    assert_graph_equals_eager(*f"model={model}".split(), *STEADY, "optimizer=sgd", "optimizer.lr=1e-3")


@needs_cuda
def test_cuda_graph_equals_eager_for_tables_and_text():
    write_table(rows=400)
    assert_graph_equals_eager(
        "data=table", "data.path=table.csv", "data.target=[price,grade]", "model.dropout=0", "epochs=2"
    )
    assert_graph_equals_eager(*write_text("corpus"), "data.length=16", "model.dropout=0", "optimizer=sgd", "epochs=2")


@needs_cuda
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_cuda_graph_resumes(precision):
    overrides = *TINY, *STEADY, "model.dropout=0", "device=cuda", "graph=true", f"precision={precision}"
    with stopped_after(2):
        trained(*overrides, "output=run")
    assert_same_weights(
        resumed("run").checkpoint("last")["model"], trained(*overrides).checkpoint("last")["model"], 1e-3
    )
