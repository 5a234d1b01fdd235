"""Parameter groups for an optimizer, and the saving and loading of its state."""

from typing import Any

import torch
from torch import Tensor, nn

from trainer.errors import UsageError
from trainer.schema.capabilities import find_stacked_weights, get_capabilities

ROLES = "hidden", "stacked", "embedding_or_head", "no_decay"
Groups = list[dict[str, Any]]


def build_parameter_groups(model: nn.Module, body_lr_scale: float = 1.0) -> Groups:
    """Group the trainable parameters by `role` and `lr_scale`.

    Muon updates "hidden" matrices and convolutions, and "stacked" ones, which hold a matrix for each member of an
    ensemble. Biases and norms are "no_decay".

    Args:
        model: If it has no `head`, its last matrix is treated as the head.
        body_lr_scale: Multiplies the learning rate of all parameters outside the head.
    """
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if not trainable:
        raise UsageError("The model has no parameters to train.")
    matrices = [parameter for parameter in trainable if parameter.ndim > 1]
    head = get_capabilities(model).head
    head_parameters: set[Tensor] = set(matrices[-1:] if head is None else head.parameters())
    embeddings = {module.weight for module in model.modules() if isinstance(module, nn.Embedding | nn.EmbeddingBag)}
    stacked_weights = find_stacked_weights(model)

    def get_role(parameter: Tensor) -> str:
        if parameter.ndim < 2:
            return "no_decay"
        if parameter in head_parameters or parameter in embeddings:
            return "embedding_or_head"
        if parameter in stacked_weights:
            return "stacked" if stacked_weights[parameter] else "embedding_or_head"
        return "hidden"

    groups: dict[tuple[str, float], list[Tensor]] = {(role, body_lr_scale): [] for role in ROLES}
    for parameter in trainable:
        lr_scale = 1.0 if parameter in head_parameters else body_lr_scale
        groups.setdefault((get_role(parameter), lr_scale), []).append(parameter)
    return [
        {"params": parameters, "role": role, "lr_scale": lr_scale}
        | ({"weight_decay": 0.0} if role == "no_decay" else {})
        for (role, lr_scale), parameters in groups.items()
        if parameters
    ]


def get_optimizer_state(optimizer: Any, model: nn.Module) -> dict[str, dict[str, Any]]:
    """Return the state of `optimizer` by parameter name in `model`, on the CPU. Settings come from the config."""
    return {
        name: {
            key: value.cpu() if isinstance(value, Tensor) else value
            for key, value in optimizer.state.get(parameter, {}).items()
        }
        for name, parameter in model.named_parameters()
    }


def load_optimizer_state(optimizer: Any, model: nn.Module, states: dict[str | int, dict[str, Any]]) -> None:
    """Load the `states` that `get_optimizer_state` returned. A checkpoint of format 1 has indices in place of names."""
    names = {parameter: name for name, parameter in model.named_parameters()}
    grouped_parameters = [(parameter, group) for group in optimizer.param_groups for parameter in group["params"]]
    for index, (parameter, group) in enumerate(grouped_parameters):
        state = states[index if index in states else names[parameter]]
        for name, value in state.items():
            if isinstance(value, Tensor) and value.shape == parameter.shape:
                # A fused kernel silently gives wrong updates if its state has other strides than the parameter.
                value = torch.empty_like(parameter, dtype=value.dtype).copy_(value)
            elif isinstance(value, Tensor) and (name != "step" or group.get("fused")):
                value = value.to(parameter.device)
            optimizer.state[parameter][name] = value
