"""The optimizers, as an update rule for each group of parameters.

They give the weights of their namesakes in `torch.optim`, through the same fused kernels. The only reasons not to
use those classes are that they import the compiler, which doubles the time to start, and that their Adagrad can't be
captured in a CUDA graph. Any of them still works as a `_target_`.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from trainer.engine.muon import orthogonalise, orthogonalise_members
from trainer.engine.parameters import Groups
from trainer.engine.torch_internals import fused_adam, fused_sgd
from trainer.values import Betas, Fraction, NonNegative, Positive


class Update:
    """The parameters of one group that have a gradient, with their current learning rate and weight decay."""

    def __init__(self, group: dict[str, Any], state: dict[Tensor, dict[str, Tensor]]) -> None:
        self.weights = [weight for weight in group["params"] if weight.grad is not None]
        self.gradients = [weight.grad for weight in self.weights]
        self.states = [state[weight] for weight in self.weights]
        self.lr = group["lr"]
        self.weight_decay = group["weight_decay"]

    def get_buffers(self, name: str) -> list[Tensor]:
        """Return each parameter's state tensor of that name, which starts at zero."""
        for weight, state in zip(self.weights, self.states, strict=True):
            if name not in state:
                state[name] = weight.new_zeros(()) if name == "step" else torch.zeros_like(weight)
        return [state[name] for state in self.states]

    def apply_update(self, weight: Tensor, direction: Tensor) -> None:
        """Subtract the rate times `direction`. In a captured step the rate is a tensor."""
        if isinstance(self.lr, Tensor):
            weight.addcmul_(direction, self.lr, value=-1)
        else:
            weight.sub_(direction, alpha=self.lr)

    def decay_weights(self) -> None:
        """Apply decoupled weight decay."""
        retained_fraction = 1 - self.lr * self.weight_decay
        for weight in self.weights:
            weight.mul_(retained_fraction)

    def get_decayed_gradients(self) -> list[Tensor]:
        return (
            [weight.grad.add(weight, alpha=self.weight_decay) for weight in self.weights]
            if self.weight_decay
            else self.gradients
        )


Rule = Callable[[Update], None]


class Optimizer:
    """As much of torch's interface as the loop and the gradient scaler use. A group may bring its own settings."""

    def __init__(self, groups: Groups, rule: Rule, lr: float, weight_decay: float) -> None:
        defaults = {"rule": rule, "lr": lr, "weight_decay": weight_decay, "fused": True}
        self.param_groups: Groups = [defaults | group for group in groups]
        self.state: dict[Tensor, dict[str, Tensor]] = defaultdict(dict)

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            if (update := Update(group, self.state)).weights:
                group["rule"](update)


def sgd(groups: Groups, lr: Positive, momentum: Fraction, nesterov: bool, weight_decay: NonNegative) -> Optimizer:
    return Optimizer(groups, _build_sgd_rule(momentum, nesterov and momentum > 0), lr, weight_decay)


def adam(groups: Groups, lr: Positive, betas: Betas, eps: Positive, weight_decay: NonNegative) -> Optimizer:
    return Optimizer(groups, _build_adam_rule(betas, eps, decoupled=False), lr, weight_decay)


def adamw(groups: Groups, lr: Positive, betas: Betas, eps: Positive, weight_decay: NonNegative) -> Optimizer:
    return Optimizer(groups, _build_adam_rule(betas, eps, decoupled=True), lr, weight_decay)


def rmsprop(
    groups: Groups, lr: Positive, alpha: Fraction, momentum: Fraction, eps: Positive, weight_decay: NonNegative
) -> Optimizer:
    def update_group(update: Update) -> None:
        tensors = (
            update.weights,
            update.get_decayed_gradients(),
            update.get_buffers("square_avg"),
            update.get_buffers("momentum_buffer"),
        )
        for weight, gradient, squares, velocity in zip(*tensors, strict=True):
            squares.mul_(alpha).addcmul_(gradient, gradient, value=1 - alpha)
            update.apply_update(weight, velocity.mul_(momentum).addcdiv_(gradient, squares.sqrt().add_(eps)))

    return Optimizer(groups, update_group, lr, weight_decay)


def adagrad(groups: Groups, lr: Positive, eps: Positive, weight_decay: NonNegative) -> Optimizer:
    def update_group(update: Update) -> None:
        tensors = update.weights, update.get_decayed_gradients(), update.get_buffers("sum")
        for weight, gradient, squares in zip(*tensors, strict=True):
            update.apply_update(weight, gradient / squares.addcmul_(gradient, gradient).sqrt().add_(eps))

    return Optimizer(groups, update_group, lr, weight_decay)


def muon(
    groups: Groups,
    lr: Positive,
    momentum: Fraction,
    weight_decay: NonNegative,
    rest: Literal["adamw", "sgd"],
    rest_lr_ratio: Positive,
) -> Optimizer:
    """Nesterov momentum, orthogonalised, for hidden weights; AdamW or SGD for all other parameters."""

    def update_group(transform_directions: Callable[[list[Tensor]], list[Tensor]], update: Update) -> None:
        directions = [
            gradient.add(velocity.mul_(momentum).add_(gradient), alpha=momentum)
            for gradient, velocity in zip(update.gradients, update.get_buffers("momentum_buffer"), strict=True)
        ]
        update.decay_weights()
        for weight, direction in zip(update.weights, transform_directions(directions), strict=True):
            update.apply_update(weight, direction)

    rest_rule = (
        _build_adam_rule([0.9, 0.999], 1e-8, decoupled=True)
        if rest == "adamw"
        else _build_sgd_rule(momentum, momentum > 0, True)
    )
    rules = {"hidden": partial(update_group, orthogonalise), "stacked": partial(update_group, orthogonalise_members)}
    groups = [group | {"rule": rules[group["role"]], "lr": lr} if group["role"] in rules else group for group in groups]
    return Optimizer(groups, rest_rule, lr * rest_lr_ratio, weight_decay)


def _build_sgd_rule(momentum: float, nesterov: bool, decoupled: bool = False) -> Rule:
    def update_group(update: Update) -> None:
        if decoupled:
            update.decay_weights()
        fused_sgd(
            update.weights,
            update.gradients,
            list(update.get_buffers("momentum_buffer")) if momentum else [None] * len(update.weights),
            lr=update.lr,
            weight_decay=0.0 if decoupled else update.weight_decay,
            momentum=momentum,
            nesterov=nesterov,
        )

    return update_group


def _build_adam_rule(betas: list[float], eps: float, decoupled: bool) -> Rule:
    def update_group(update: Update) -> None:
        fused_adam(
            update.weights,
            update.gradients,
            update.get_buffers("exp_avg"),
            update.get_buffers("exp_avg_sq"),
            state_steps=update.get_buffers("step"),
            lr=update.lr,
            weight_decay=update.weight_decay,
            decoupled_weight_decay=decoupled,
            beta1=betas[0],
            beta2=betas[1],
            eps=eps,
        )

    return update_group
