"""Batch-norm statistics fit the weights that are scored and saved."""

import pytest
import torch
from kinds import job
from support import TINY, assembled, assert_same_run, assert_same_weights, looped, resumed, stopped_after, trained
from torch import nn

from trainer.engine.batch_norm import find_batch_norm_layers
from trainer.engine.reporter import Reporter
from trainer.engine.signals import Signals

NORMALISED = (*TINY, "model.batch_norm=true", "precision=fp32")


def measure_first_layer(components, weights):
    """Return the first batch-norm layer with `weights` loaded, and its inputs on the first epoch's batches."""
    model = components.loop.learner.model
    layer = find_batch_norm_layers(model)[0]
    model.load_state_dict(weights)
    model.eval()
    inputs = []
    with torch.no_grad(), layer.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0])):
        for step in components.loop.train.iterate_epoch(0):
            for batch in step.batches:
                model(*batch.inputs)
    return layer, torch.cat(inputs)


@pytest.mark.parametrize("overrides", [[], ["ema=0.9"], ["time_limit=60"], ["batch_size=16", "accumulate=2"]])
def test_saved_statistics_are_those_of_the_saved_weights(overrides):
    weights = trained(*NORMALISED, *overrides).checkpoint("best")["model"]
    layer, inputs = measure_first_layer(assembled(*NORMALISED, *overrides), weights)
    torch.testing.assert_close(layer.running_mean, inputs.mean(0), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(layer.running_var, inputs.var(0), atol=0, rtol=0.15)


def test_a_refitted_forecaster_has_the_statistics_of_its_final_weights(monkeypatch):
    from trainer.training import refit

    refits = []
    assemble = refit.assemble_components

    def record_components(*arguments, **options):
        refits.append(assemble(*arguments, **options))
        return refits[-1]

    monkeypatch.setattr(refit, "assemble_components", record_components)
    run = trained(*job("series")[0], "model=mlp", "model.batch_norm=true", "precision=fp32")
    layer, inputs = measure_first_layer(refits[0], run.final_weights())
    torch.testing.assert_close(layer.running_mean, inputs.mean(0), atol=1e-5, rtol=1e-4)


def test_recomputing_changes_only_the_statistics():
    overrides = (*NORMALISED, "model.dropout=0.5")
    model = looped(*overrides).learner.model
    reference = looped(*overrides, "recompute_batch_norm=false").learner.model.state_dict()
    changed = {name for name, tensor in model.state_dict().items() if not torch.equal(tensor, reference[name])}
    assert changed == {name for name in reference if ".running_" in name} != set()
    assert {layer.momentum for layer in find_batch_norm_layers(model)} == {0.1}
    assert all(module.training for module in model.modules())


@pytest.mark.parametrize(
    ("overrides", "step", "expected"),
    [
        ("epochs=500", 2000, False),
        ("epochs=500", 1000, True),
        ("epochs=5", 20, True),
        ("epochs=500 scheduler=constant", 2000, True),
        ("epochs=500 scheduler=multistep", 1600, False),
        ("epochs=500 scheduler=multistep", 1520, True),
        ("epochs=500 ema=0.9", 2000, True),
        ("epochs=500 time_limit=60", 2000, True),
        ("epochs=500 data.augment.grow=0.5 data.augment.grown_at=0.9", 2000, False),
        ("epochs=500 data.augment.grow=0.5 data.augment.grown_at=0.99", 2000, True),
    ],
)
def test_statistics_are_stale_unless_recent_steps_had_these_weights_and_inputs(overrides, step, expected):
    loop = assembled("model=resnet", "data.limit=16", "batch_size=4", *overrides.split()).loop
    assert loop.calibrator.is_stale(step) is expected


def test_an_intermediate_epoch_costs_a_tenth_of_the_batches_and_the_last_more():
    loop = assembled("model=airnet", "model.widths=[8,8]", "data.limit=1280", "batch_size=32", "epochs=2").loop
    batch_sizes = []
    loop.learner.model.register_forward_pre_hook(lambda _, inputs: batch_sizes.append(len(inputs[0])))
    loop.calibrator.refresh_statistics(40)
    assert sum(batch_sizes) == 128
    loop.calibrator.refresh_statistics(80)
    assert sum(batch_sizes) == 128 + 1024


def test_buffers_keep_their_addresses_for_a_cuda_graph():
    loop = assembled(*NORMALISED, "ema=0.9").loop
    addresses = [buffer.data_ptr() for buffer in loop.learner.model.buffers()]
    loop.run(Reporter(), Signals())
    assert [buffer.data_ptr() for buffer in loop.learner.model.buffers()] == addresses


def test_a_frozen_body_keeps_its_statistics():
    source = trained(*NORMALISED, "output=source").checkpoint("best")["model"]
    weights = trained(*NORMALISED, "model.start_from=source", "model.freeze=true", "seed=1").checkpoint("best")["model"]
    names = [name for name in source if ".running_" in name]
    assert len(names) >= 2
    assert_same_weights({name: weights[name] for name in names}, {name: source[name] for name in names})


def test_only_layers_that_update_statistics_are_recomputed():
    cumulative = nn.BatchNorm1d(2, momentum=None)
    untracked = nn.BatchNorm1d(2, track_running_stats=False)
    model = nn.Sequential(cumulative, untracked, nn.BatchNorm2d(2).eval(), nn.LayerNorm(2))
    assert find_batch_norm_layers(model) == [cumulative]
    assert assembled(*TINY).loop.calibrator is None


@pytest.mark.parametrize("step", [4, 6])
def test_resuming_is_exact(step):
    overrides = (*NORMALISED, "epochs=3", "ema=0.9")
    with stopped_after(step):
        trained(*overrides, "output=run")
    assert_same_run(resumed("run"), trained(*overrides))
