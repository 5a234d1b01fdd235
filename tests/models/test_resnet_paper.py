"""`experiment=resnet20_paper` against He et al. (2016), section 4.2."""

import math

import pytest
import torch
from support import assembled, config
from torch import nn

from trainer.config.settings import Settings, build
from trainer.engine.budget import StepBudget
from trainer.models.resnet import ZeroPaddedIdentity
from trainer.values import Augmenting


def test_the_recipe_has_the_papers_settings():
    settings = Settings.of(config("experiment=resnet20_paper"))
    assert settings.choices["data"] == "cifar10"
    assert settings.optimizer == {
        "_target_": "optimizer/sgd",
        "lr": 0.1,
        "momentum": 0.9,
        "nesterov": False,
        "weight_decay": 1e-4,
    }
    assert settings.batch_size == 128
    assert settings.augmenting == Augmenting(crop=4, flip=True)
    assert settings.loss.label_smoothing == settings.splitting.val_size == settings.ema == 0
    length = StepBudget(settings.epochs, math.ceil(50_000 / 128))
    schedule = build(settings.scheduler, length)
    assert length.steps == pytest.approx(64_000, rel=0.002)
    factors = [schedule.get_lr_scale(step) for step in (0, 32_000, 32_100, 48_000, 48_100, 64_000)]
    assert factors == pytest.approx([1, 1, 0.1, 0.1, 0.01, 0.01])


def test_the_network_has_the_papers_layers_and_initialisation():
    model = assembled("model=resnet", "model.shortcut=identity", "model.init=he", "data.limit=16").loop.learner.model
    weighted_layers = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    assert len(weighted_layers) == 20
    # 269,722 for colour images; this stem has one input channel instead of three.
    assert sum(parameter.numel() for parameter in model.parameters()) == 269_722 - 2 * 16 * 9
    for layer in weighted_layers:
        assert layer.weight.std().item() == pytest.approx(math.sqrt(2 / layer.weight[0].numel()), rel=0.15)
    assert all(layer.weight.eq(1).all() for layer in model.modules() if isinstance(layer, nn.BatchNorm2d))


def test_an_identity_shortcut_subsamples_and_appends_zero_channels():
    maps = torch.arange(9.0).view(1, 1, 3, 3)
    assert ZeroPaddedIdentity(2, 1)(maps).tolist() == [[[[0, 2], [6, 8]], [[0, 0], [0, 0]]]]
