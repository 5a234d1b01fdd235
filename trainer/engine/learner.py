"""One optimizer step."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from trainer.engine.device import get_random_state, set_random_state
from trainer.engine.distributed import DistributedContext
from trainer.engine.early_stopping import copy_weights
from trainer.engine.ema import ModelEma
from trainer.engine.logged_values import accumulate_logged_values
from trainer.engine.optimizers import Optimizer
from trainer.engine.parameters import get_optimizer_state, load_optimizer_state
from trainer.engine.precision import HALF_DTYPES, exclude_rnns_from_autocast, set_tf32
from trainer.engine.scorer import Scorer
from trainer.schema.batch import Step, StepFunction
from trainer.schema.task import Objective, State
from trainer.values import Penalty


class Learner(Scorer):
    """Runs a step function and updates the weights, with mixed precision, compilation and DDP applied.

    Args:
        model: Already on `device`.
        task: Computes the metrics.
        optimizer: Has torch's interface. Each parameter group has an `lr_scale`.
        step_function: Computes a batch's loss and the values to log.
        device: This process's device.
        world: The processes whose gradients are averaged.
        precision: "fp32", "tf32", "bf16" or "fp16".
        compiled: Whether to apply `torch.compile` to the model.
        clip: The maximum gradient norm, or None.
        penalty: The L1 and L2 coefficients.
        ema_decay: The decay of the weights' moving average; 0 disables it.
    """

    def __init__(
        self,
        model: nn.Module,
        task: Objective,
        optimizer: Any,
        step_function: StepFunction,
        *,
        device: torch.device,
        world: DistributedContext,
        precision: str,
        compiled: bool,
        clip: float | None,
        penalty: Penalty,
        ema_decay: float,
    ) -> None:
        super().__init__(model, task, device, world)
        self.optimizer = optimizer
        self.step_function = step_function
        self.clip = clip
        self.penalty = penalty
        self.precision = precision
        self.base_lr = optimizer.param_groups[0]["lr"]  # the one that is reported
        self.group_lrs = [group["lr"] * group["lr_scale"] for group in optimizer.param_groups]
        self.parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        if precision == "bf16" and device.type == "cuda":
            exclude_rnns_from_autocast(model, device.type)
        wrapped_model = world.wrap_model(model, device)
        self.training_model = torch.compile(wrapped_model) if compiled else wrapped_model
        self.no_sync: Any = wrapped_model.no_sync if world.size > 1 else nullcontext
        # Each weight is cast once in a step anyway, and a cached cast can't be captured in a graph.
        autocast = partial(torch.autocast, device.type, HALF_DTYPES.get(precision), cache_enabled=False)
        self.autocast = autocast if precision in HALF_DTYPES else nullcontext
        self.scaler = torch.GradScaler(device.type, enabled=precision == "fp16")
        self.autocasts_optimizer = precision == "bf16" and device.type == "cpu" and isinstance(optimizer, Optimizer)
        self.ema = ModelEma(model, ema_decay, device)
        self.gradients: dict[Tensor, Tensor] = {}

    def keep_gradients(self) -> None:
        """Copy the gradients of every later step into `gradients`, keyed by parameter."""
        self.gradients = {parameter: torch.zeros_like(parameter) for parameter in self.parameters}

    def step(self, step: Step, lr_scale: float | Tensor, state: State) -> Tensor:
        """Update the weights, and return the scalar loss on the device.

        Args:
            step: The micro-batches to accumulate.
            lr_scale: Multiplies each group's learning rate.
            state: The metric sums, which are updated in place.
        """
        with set_tf32(self.device, self.precision != "fp32"):
            loss = self._accumulate_gradients(step, state)
            self._update_weights(lr_scale)
        return loss

    def _forward(self, *inputs: Any) -> Tensor:
        with self.autocast():
            return self.training_model(*inputs)

    def _accumulate_gradients(self, step: Step, state: State) -> Tensor:
        losses = []
        for micro_batch in step.micro_batches:
            batch = step.prepare(*micro_batch)
            with nullcontext() if micro_batch is step.micro_batches[-1] else self.no_sync():
                result = self.step_function(self._forward, batch)
                loss = result.loss * step.loss_scale
                self.scaler.scale(loss).backward()
            losses.append(loss.detach())
            if step.updates_metrics:
                self.task.update(state, result.outputs, batch.targets)
            if result.logged_values:
                accumulate_logged_values(state, result.logged_values, len(batch.rows) if step.updates_metrics else 0)
        return sum(losses[1:], losses[0])

    def _update_weights(self, lr_scale: float | Tensor) -> None:
        self.scaler.unscale_(self.optimizer)
        if self.penalty.l1 or self.penalty.l2:
            self._add_penalty_gradients()
        if self.clip:
            nn.utils.clip_grad_norm_(self.parameters, self.clip)
        for group, lr in zip(self.optimizer.param_groups, self.group_lrs, strict=True):
            group["lr"] = lr * lr_scale
        with self.autocast() if self.autocasts_optimizer else nullcontext():  # for Muon's matrix products
            self.scaler.step(self.optimizer)
        self.scaler.update()
        self.ema.update()
        for parameter, gradient_copy in self.gradients.items():
            if parameter.grad is not None:
                gradient_copy.copy_(parameter.grad)
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def _add_penalty_gradients(self) -> None:
        """Add them in closed form, which is cheaper than autograd."""
        for weight in self.parameters:
            if weight.ndim > 1 and weight.grad is not None:
                weight.grad.add_(weight.sign(), alpha=self.penalty.l1).add_(weight, alpha=2 * self.penalty.l2)

    def has_finite_weights(self) -> bool:
        """Return whether no weight is NaN or infinite. This synchronises the device."""
        return bool(torch.stack([parameter.detach().sum() for parameter in self.parameters]).isfinite().all())

    def state_dict(self) -> dict[str, Any]:
        return {
            "model": copy_weights(self.model),
            "optimizer": get_optimizer_state(self.optimizer, self.model),
            "average": self.ema.state_dict(),
            "scaler": self.scaler.state_dict(),
            "random": self.world.all_gather(get_random_state(self.device)),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        load_optimizer_state(self.optimizer, self.model, state["optimizer"])
        if self.ema.decay:
            self.ema.load_state_dict(state["average"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        if self.world.rank < len(state["random"]):  # a process that is new to the run keeps its own seed
            set_random_state(state["random"][self.world.rank], self.device)
