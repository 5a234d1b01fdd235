"""An exponential moving average of the weights, which is what gets validated and kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

WARMUP_DIVISOR = 5  # early in a run, the average spans about the last 1 / WARMUP_DIVISOR of the steps


class ModelEma:
    """Averages the trainable parameters and batch-norm statistics of `model`. A `decay` of 0 disables it."""

    def __init__(self, model: nn.Module, decay: float, device: torch.device) -> None:
        state = model.state_dict(keep_vars=True) if decay else {}
        self.tensors = {name: tensor for name, tensor in state.items() if tensor.requires_grad or ".running_" in name}
        self.averages = {name: tensor.detach().clone() for name, tensor in self.tensors.items()}
        self.decay = decay
        self.step_count = torch.zeros((), device=device)  # a tensor, so that a graph's replay increments it

    @torch.no_grad()
    def update(self) -> None:
        if self.tensors:
            update_weight = (WARMUP_DIVISOR / (self.step_count + WARMUP_DIVISOR)).clamp(min=1 - self.decay)
            self.step_count += 1
            for name, average in self.averages.items():
                average.lerp_(self.tensors[name], update_weight)

    @contextmanager
    def swap_in_weights(self) -> Iterator[None]:
        """Give the model the averaged weights inside the block."""
        self._swap_weights()
        try:
            yield
        finally:
            self._swap_weights()

    @torch.no_grad()
    def _swap_weights(self) -> None:
        # Keyed by tensor, so that tied weights are swapped once.
        averages_by_tensor = {self.tensors[name]: average for name, average in self.averages.items()}
        for tensor, average in averages_by_tensor.items():
            original = tensor.clone()
            tensor.copy_(average)
            average.copy_(original)

    def state_dict(self) -> dict[str, Any]:
        weights = {name: average.cpu() for name, average in self.averages.items()}
        return {"steps": self.step_count.item(), "weights": weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step_count.fill_(state["steps"])
        for name, average in self.averages.items():
            average.copy_(state["weights"][name])
