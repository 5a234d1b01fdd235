"""Builds a network without initialising its parameters, which takes seconds, when its weights are loaded next."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook


def build_uninitialized(factory: Callable[[], nn.Module]) -> Any:
    """Return `factory()`, with uninitialised CPU parameters unless it loads a state dict itself.

    Only parameters are on the `meta` device meanwhile. Buffers keep their values, since no checkpoint holds the
    non-persistent ones, such as rotary frequencies.
    """
    with suppress(RuntimeError), ExitStack() as hooks:

        def move_to_meta(module: nn.Module, _: str, parameter: nn.Parameter) -> nn.Parameter | None:
            if parameter.is_meta:  # a tied parameter must keep its identity
                return None
            hooks.enter_context(module.register_load_state_dict_pre_hook(_allocate_parameters))
            return nn.Parameter(parameter.detach().to("meta"), parameter.requires_grad)

        hooks.enter_context(register_module_parameter_registration_hook(move_to_meta))  # type: ignore[arg-type]
        network = factory().apply(_allocate_parameters)
        if not any(buffer.is_meta for buffer in network.buffers()):
            return network
    return factory()  # its constructor reads the values of its parameters


def _allocate_parameters(module: nn.Module, *_: Any) -> None:
    for parameter in module.parameters(recurse=False):
        if parameter.is_meta:
            storage = torch.empty(parameter.shape, dtype=parameter.dtype, device="cpu")
            torch.utils.swap_tensors(parameter, nn.Parameter(storage, parameter.requires_grad))
