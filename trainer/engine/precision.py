"""Chooses the precision, and makes the libraries keep to it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from trainer.engine.device import get_device_name
from trainer.engine.torch_internals import has_cpu_bf16
from trainer.errors import UsageError
from trainer.schema.capabilities import get_capabilities

HALF_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
MIN_TF32_CAPABILITY = (8, 0)  # compute capability


def choose_precision(name: str, device: torch.device, model_class: type) -> str:
    """Resolve the setting `name`. `auto` is bfloat16 if `model_class` gains from it, and else TF32 on a GPU."""
    if name == "bf16" and device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        raise UsageError(f"{get_device_name(device)} has no bfloat16. Use precision=fp16.")
    if name == "tf32" and device.type != "cuda":
        raise UsageError("precision=tf32 needs a CUDA GPU.")
    if name == "tf32" and torch.cuda.get_device_capability(device) < MIN_TF32_CAPABILITY:
        raise UsageError(f"{get_device_name(device)} has no TF32. Use precision=fp16.")
    if name != "auto":
        return name
    gains_from_bf16 = get_capabilities(model_class).gains_from_bf16
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= MIN_TF32_CAPABILITY:
        return "bf16" if gains_from_bf16 else "tf32"
    return "bf16" if gains_from_bf16 and device.type == "cpu" and has_cpu_bf16() else "fp32"


@contextmanager
def set_tf32(device: torch.device, allowed: bool) -> Iterator[None]:
    """Allow or forbid TF32 inside the block. By default, cuDNN uses it for float32 convolutions and RNNs."""
    if device.type != "cuda":
        yield
        return
    matmul = torch.backends.cuda.matmul
    cudnn: Any = torch.backends.cudnn
    operators = [matmul, cudnn.conv, cudnn.rnn]
    with ExitStack() as restore:
        for operator in operators:
            restore.callback(setattr, operator, "fp32_precision", operator.fp32_precision)
        # torch.compile still reads `allow_tf32`, which raises if it disagrees with `fp32_precision`. So it is kept in
        # step, unless the caller's own `fp32_precision` has already made it unreadable.
        for library in (matmul, cudnn):
            with suppress(RuntimeError):
                restore.callback(setattr, library, "allow_tf32", library.allow_tf32)
                library.allow_tf32 = allowed
        for operator in operators:
            operator.fp32_precision = "tf32" if allowed else "ieee"
        yield


def exclude_rnns_from_autocast(model: nn.Module, device_type: str) -> None:
    """Run recurrent layers in float32. Autocast gives cuDNN's float16 even for bfloat16, where no loss is scaled."""
    for layer in model.modules():
        if isinstance(layer, nn.RNNBase):
            layer.forward = partial(_forward_in_float32, layer.forward, device_type)


def _forward_in_float32(forward: Callable[..., Any], device_type: str, inputs: Any, hx: Any = None) -> Any:
    state = hx.float() if isinstance(hx, Tensor) else hx and tuple(part.float() for part in hx)
    with torch.autocast(device_type, enabled=False):
        return forward(inputs.float(), state)
