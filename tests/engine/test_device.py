import sys
from types import SimpleNamespace

import pytest
import torch
from support import TINY, assembled, assert_same_weights, looped, needs_cuda, trained

from trainer.engine.device import choose_device
from trainer.engine.precision import choose_precision, exclude_rnns_from_autocast, set_tf32
from trainer.errors import UsageError
from trainer.models.resnet import ResNet
from trainer.training.checks import check_compiler

CUDA = torch.device("cuda:0")


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have a card of that compute capability, or none, and a build of torch that has CUDA or not."""

    def pretend(card=None, built=True, mps=False):
        def try_kernel(_):
            if card < (7, 5):
                raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

        usable = bool(card and built)
        cuda = {"is_available": usable, "device_count": int(usable), "set_device": None}
        for name, answer in (cuda | {"get_device_capability": card, "get_device_name": "GeForce"}).items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr("trainer.engine.device.shutil", SimpleNamespace(which=lambda _: card and "nvidia-smi"))
        monkeypatch.setattr("trainer.engine.device._try_kernel", try_kernel)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return pretend


@pytest.mark.parametrize(("card", "mps", "expected"), [((8, 6), 1, "cuda:0"), (None, 1, "mps"), (None, 0, "cpu")])
def test_auto_prefers_cuda_then_mps(machine, card, mps, expected):
    machine(card, mps=mps)
    choice = choose_device("auto")
    assert (str(choice.device), choice.advice) == (expected, "")


@pytest.mark.parametrize(("card", "built", "build"), [((8, 6), False, "whl/cu132"), ((6, 1), True, "whl/cu126")])
def test_a_card_that_torch_cannot_use_gets_the_line_that_mends_it(machine, card, built, build):
    machine(card, built)
    parts = assembled(*TINY, "device=auto")
    assert parts.feed.device.type == "cpu" and "pip install" in parts.notes[0] and parts.notes[0].endswith(build)
    with pytest.raises(UsageError, match=build):
        choose_device("cuda")


def test_several_processes_on_a_mac_take_the_cpu(machine):
    machine(mps=True)
    assert choose_device("auto", processes=2).device.type == "cpu"
    with pytest.raises(UsageError, match="torchrun"):
        choose_device("mps", processes=2)


def test_tf32_is_refused_on_a_card_without_it(machine):
    machine((7, 5))
    with pytest.raises(UsageError, match="no TF32"):
        choose_precision("tf32", CUDA, object)


@pytest.mark.parametrize(("card", "expected"), [((7, 5), ["fp32", "fp32"]), ((8, 6), ["bf16", "tf32"])])
def test_auto_takes_the_fastest_precision_that_a_card_has(machine, card, expected):
    machine(card)
    assert [choose_precision("auto", CUDA, model) for model in (ResNet, object)] == expected


def get_fp32_precisions():
    operators = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn
    return [operator.fp32_precision for operator in operators]


@pytest.mark.parametrize(("allowed", "expected"), [(True, "tf32"), (False, "ieee")])
def test_tf32_is_set_for_each_operator_and_restored(allowed, expected):
    original_precisions = get_fp32_precisions()
    with set_tf32(CUDA, allowed):
        assert get_fp32_precisions() == [expected] * 3
        assert torch.backends.cuda.matmul.allow_tf32 == torch.backends.cudnn.allow_tf32 == allowed
    assert get_fp32_precisions() == original_precisions
    assert not torch.backends.cuda.matmul.allow_tf32


@pytest.fixture
def caller_fp32_precision():
    """Settings under which reading either `allow_tf32` raises."""
    matmul_precision, conv_precision, _ = get_fp32_precisions()
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    torch.backends.cudnn.conv.fp32_precision = "ieee"
    yield
    torch.backends.cuda.matmul.fp32_precision = matmul_precision
    torch.backends.cudnn.conv.fp32_precision = conv_precision


@pytest.mark.parametrize(("allowed", "expected"), [(True, "tf32"), (False, "ieee")])
def test_tf32_is_set_after_the_caller_has_set_fp32_precision(allowed, expected, caller_fp32_precision):
    original_precisions = get_fp32_precisions()
    with set_tf32(CUDA, allowed):
        assert get_fp32_precisions() == [expected] * 3
    assert get_fp32_precisions() == original_precisions


@needs_cuda
def test_cuda_matmul_follows_the_tf32_setting(caller_fp32_precision):
    matrix = torch.randn(512, 512, device=CUDA)
    expected = matrix.double() @ matrix.double()
    errors = {}
    for allowed in (True, False):
        with set_tf32(CUDA, allowed):
            errors[allowed] = float((matrix @ matrix - expected).abs().max())
    assert errors[False] < 1e-3
    assert (errors[True] > 1e-3) == (torch.cuda.get_device_capability() >= (8, 0))


@pytest.mark.parametrize("cell", [torch.nn.LSTM, torch.nn.GRU])
def test_a_recurrent_layer_can_be_kept_in_float32(cell):
    layer, inputs = cell(4, 4), torch.randn(5, 2, 4).bfloat16()
    wanted = layer(inputs.float(), layer(inputs.float())[1])[0]
    exclude_rnns_from_autocast(layer, "cpu")
    with torch.autocast("cpu"):
        assert torch.equal(layer(inputs, layer(inputs)[1])[0], wanted)


def test_compiling_says_what_it_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.setenv("CXX", "no-such-compiler")
    for device, lacking in ((CUDA, "Triton"), (torch.device("cpu"), "no-such-compiler")):
        with pytest.raises(UsageError, match=lacking):
            check_compiler(device)


@pytest.mark.parametrize(
    ("native", "overrides", "expected"),
    [
        (True, "model=resnet", "bf16"),
        (False, "model=resnet", "fp32"),
        (True, "model=lenet", "fp32"),
        (True, "model=resnet precision=fp32", "fp32"),
    ],
)
def test_auto_is_bfloat16_where_both_the_cpu_and_the_model_gain(monkeypatch, native, overrides, expected):
    monkeypatch.setattr("trainer.engine.precision.has_cpu_bf16", lambda: native)
    assert assembled(*overrides.split(), "data.limit=20", "device=cpu").loop.learner.precision == expected


def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(UsageError, match="Can't use cuda:99"):
        choose_device("cuda:99")


@needs_cuda
def test_cuda_gives_the_weights_of_the_cpu():
    common = (*TINY, "model.dropout=0", "optimizer=sgd", "data.augment.cutout=4", "precision=fp32")
    assert_same_weights(
        looped(*common, "device=cuda").early_stopping.weights, looped(*common).early_stopping.weights, 1e-3
    )


@needs_cuda
@pytest.mark.parametrize("precision", ["fp32", "tf32", "bf16", "fp16"])
@pytest.mark.parametrize("model", ["resnet", "lstm", "mlp"])
def test_cuda_learns_and_saves_for_the_cpu(model, precision):
    run = trained(f"model={model}", "device=cuda", f"precision={precision}", "epochs=3")
    assert run.summary()["test"]["accuracy"] > 0.6
    assert all(tensor.is_cpu for tensor in torch.load(run.path / "last.pt", weights_only=True)["model"].values())


@needs_cuda
def test_a_cuda_step_never_waits_for_the_gpu():
    loop = looped("device=cuda", "epochs=1")
    steps = loop.train.iterate_epoch(0)
    next(steps)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = loop.learner.step(next(steps), 1.0, loop.metric_state)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.is_cuda
