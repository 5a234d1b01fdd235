"""Every use of a private or undocumented part of torch. `tests/test_internals.py` fails when a release moves one."""

from functools import partial

import torch
from torch.optim.adam import adam
from torch.optim.sgd import sgd

# The kernels behind torch.optim's classes.
fused_adam = partial(adam, fused=True, max_exp_avg_sqs=[], amsgrad=False, maximize=False)
fused_sgd = partial(sgd, fused=True, dampening=0.0, maximize=False)


def has_cpu_bf16() -> bool:
    """Return whether the CPU has AVX-512 instructions for bfloat16."""
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
