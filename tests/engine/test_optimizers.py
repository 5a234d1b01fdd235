import pytest
import torch
from support import assembled, looped, needs_cuda

from trainer.config.catalog import list_option_names
from trainer.engine.muon import orthogonalise
from trainer.engine.parameters import build_parameter_groups


@pytest.mark.parametrize("optimizer", [*list_option_names("optimizer"), "muon optimizer.rest=sgd"])
def test_each_optimizer_learns_on_its_defaults(optimizer):
    loop = looped(*f"optimizer={optimizer}".split(), "data.limit=500", "batch_size=32", "epochs=3")
    assert loop.early_stopping.scores["accuracy"] > 0.45


@pytest.mark.parametrize("optimizer", [*list_option_names("optimizer"), "muon optimizer.rest=sgd"])
def test_decay_shrinks_weights_and_spares_biases_and_norms(optimizer):
    learner = assembled("model=resnet", *f"optimizer={optimizer}".split(), "optimizer.weight_decay=0.1").loop.learner
    before = [parameter.norm() for parameter in learner.parameters]
    for parameter in learner.parameters:
        parameter.grad = torch.zeros_like(parameter)
    learner.optimizer.step()
    for parameter, norm in zip(learner.parameters, before, strict=True):
        assert parameter.norm() < norm if parameter.ndim > 1 else parameter.norm() == norm


def test_muon_takes_the_convolutions_and_leaves_the_head():
    learner = assembled("model=resnet").loop.learner
    hidden, edge, _ = learner.optimizer.param_groups
    assert {parameter.ndim for parameter in hidden["params"]} == {4} and len(hidden["params"]) == 21
    assert edge["params"] == [learner.model.head.weight]
    assert learner.group_lrs == pytest.approx([0.03, 0.0099, 0.0099])


def test_orthogonalising_keeps_directions_and_evens_out_sizes():
    torch.manual_seed(0)
    convolution = torch.randn(8, 4, 3, 3).contiguous(memory_format=torch.channels_last)
    tensors = [convolution, torch.randn(30, 5) * 100, torch.randn(8, 4, 3, 3) * 1e-4]
    for tensor, result in zip(tensors, orthogonalise(tensors), strict=True):
        left, _, right = torch.linalg.svd(tensor.flatten(1), full_matrices=False)
        core = left.T @ result.flatten(1) @ right.T
        torch.testing.assert_close(core, core.diagonal().diag(), atol=1e-3, rtol=0)
        assert core.diagonal().min() > 0.6 and core.diagonal().max() < 1.25


@pytest.mark.parametrize("shape", [(16, 16), (8, 100), (100, 8), (16, 4, 3, 3)])
def test_orthogonalising_is_five_steps_of_newton_and_schulz(shape):
    matrix = torch.randn(shape) * torch.logspace(0, -4, shape[0]).view(-1, *[1] * (len(shape) - 1))
    x = matrix.flatten(1).double() / matrix.norm()
    for _ in range(5):
        x = 3.4445 * x - 4.7750 * (x @ x.T) @ x + 2.0315 * (x @ x.T) @ (x @ x.T) @ x
    torch.testing.assert_close(orthogonalise([matrix])[0].flatten(1), x.float(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_matrices_that_are_padded_into_one_batch_come_out_the_same(device, monkeypatch):
    torch.manual_seed(0)
    tensors = [torch.randn(shape) for shape in ((6, 3, 5, 5), (120, 400), (84, 10), (200, 300))]
    alone = orthogonalise(tensors)
    if device == "cpu":
        monkeypatch.setattr("trainer.engine.muon._get_batch_key", lambda _: ())
    together = orthogonalise([tensor.to(device) for tensor in tensors])
    torch.testing.assert_close([one.cpu() for one in together], alone, atol=1e-3, rtol=0)


def test_a_users_model_may_call_one_of_its_layers_stacked():
    model = torch.nn.ModuleDict({"stacked": torch.nn.Linear(2, 2), "head": torch.nn.Linear(2, 2)})
    assert [group["role"] for group in build_parameter_groups(model)] == ["hidden", "embedding_or_head", "no_decay"]
