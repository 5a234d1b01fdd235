"""Accumulates the values that a step function logs. They are kept in the metric state, so checkpoints hold them."""

from collections.abc import Mapping

import torch
from torch import Tensor

from trainer.schema.task import Scores, State

LOGGED_KEY_PREFIX = "logged/"


def accumulate_logged_values(state: State, values: Mapping[str, Tensor], example_count: int) -> None:
    """Add scalar means over `example_count` examples to their (sum, count) pairs in `state`, in place."""
    for name, value in values.items():
        key = LOGGED_KEY_PREFIX + name
        if key not in state:  # in the first step, which a CUDA graph never captures
            state[key] = torch.zeros(2, device=value.device)
        state[key].add_(torch.stack([value.detach(), torch.ones_like(value)]), alpha=example_count)


def compute_logged_means(state: State) -> Scores:
    """Return the mean of each logged value in `state`, by name."""
    pairs = {
        key.removeprefix(LOGGED_KEY_PREFIX): pair for key, pair in state.items() if key.startswith(LOGGED_KEY_PREFIX)
    }
    return {name: (total / count).item() for name, (total, count) in pairs.items()}
