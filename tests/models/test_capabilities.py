import dataclasses

import pytest
import torch
from kinds import job
from support import assembled
from torch import nn

from trainer.models.forecaster import Wrapper
from trainer.models.mlp import MLP
from trainer.schema.capabilities import ModelCapabilities, get_capabilities


class DeclaringModel(nn.Module):
    gains_from_bf16 = True
    pretrained = False

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(2, 1)

    def fit_first_weights(self, inputs):
        self.fitted_inputs = inputs


class DoublingWrapper(Wrapper):
    def compute_model_inputs(self, windows):
        return 2 * windows


def test_plain_module_gets_frozen_defaults():
    capabilities = get_capabilities(nn.Linear(2, 1))
    assert capabilities == ModelCapabilities()
    with pytest.raises(dataclasses.FrozenInstanceError):
        capabilities.is_pretrained = True


def test_declared_attributes_are_read_from_class_and_instance():
    model = DeclaringModel()
    assert get_capabilities(DeclaringModel).gains_from_bf16
    assert get_capabilities(model) == ModelCapabilities(
        gains_from_bf16=True, head=model.head, has_backbone=True, fit_first_weights=model.fit_first_weights
    )


def test_wrapper_passes_on_inner_capabilities_and_transforms_the_sample():
    model = DeclaringModel()
    capabilities = get_capabilities(DoublingWrapper(model))
    capabilities.fit_first_weights(torch.ones(3))
    assert capabilities.gains_from_bf16
    assert capabilities.head is model.head
    assert model.fitted_inputs.tolist() == [2, 2, 2]


def test_forecaster_fits_the_inner_model_on_the_inputs_that_it_will_get(monkeypatch):
    samples = []
    monkeypatch.setattr(MLP, "fit_first_weights", lambda _, inputs: samples.append(inputs), raising=False)
    components = assembled(*job("series")[0], "model=mlp")
    forecaster = components.loop.learner.model
    forward_inputs = []
    forecaster.model.register_forward_pre_hook(lambda _, inputs: forward_inputs.append(inputs[0]))
    split = components.data.train
    forecaster(*components.feed.deliver(split.take(split.in_order())).inputs)
    torch.testing.assert_close(samples, forward_inputs)
