"""Builds a model from its settings. Its convolutions are channels-last, which is faster, if it supports that."""

from typing import Any

import torch
from torch import Tensor, nn

from trainer.config.catalog import packaged_targets
from trainer.config.settings import build
from trainer.models.forecaster import wrap_model
from trainer.platforms import BACKENDS
from trainer.schema import Schema


def build_model(node: dict[str, Any], schema: Schema, device: torch.device) -> nn.Module:
    """Build the model that the config `node` describes, for `schema`, on `device`."""
    model = wrap_model(build(node, schema), schema).to(device)
    _choose_memory_format(model, schema, device, is_third_party=node["_target_"] not in packaged_targets())
    return model


def _choose_memory_format(model: nn.Module, schema: Schema, device: torch.device, is_third_party: bool) -> None:
    """A third-party model may flatten its feature maps with `view`, which needs the contiguous format."""
    _set_memory_format(model, torch.channels_last if BACKENDS[device.type].channels_last else torch.contiguous_format)
    if is_third_party and _requires_contiguous_format(model, schema, device):
        _set_memory_format(model, torch.contiguous_format)
        model.register_forward_pre_hook(_make_inputs_contiguous)


def _set_memory_format(model: nn.Module, memory_format: torch.memory_format) -> None:
    for parameter in model.parameters():
        if not nn.parameter.is_lazy(parameter) and parameter.ndim == 4:
            parameter.data = torch.empty_like(parameter, memory_format=memory_format).copy_(parameter.detach())


def _requires_contiguous_format(model: nn.Module, schema: Schema, device: torch.device) -> bool:
    if len(schema.input.shape) != 3:
        return False
    try:
        with torch.no_grad():
            model.eval()(*(tensor.to(device) for tensor in schema.example(1, count=2)))
    except Exception as error:  # any other is explained by the check that follows
        return "view size is not compatible" in str(error)
    finally:
        model.train()
    return False


def _make_inputs_contiguous(_: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(tensor.clone(memory_format=torch.contiguous_format) for tensor in inputs)
