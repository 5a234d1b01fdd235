"""The optional attributes and methods of a model, read in one place."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from trainer.values import Requirements


@dataclass(frozen=True)
class ModelCapabilities:
    """What a model declares beyond `forward`. The defaults describe a plain `nn.Module`.

    Attributes:
        gains_from_bf16: Whether `precision=auto` selects bfloat16 on a device that supports it.
        requirements: Maps the model's settings to what it needs of the data.
        input_fields: Maps the model's settings to the input fields that its pretrained weights expect.
        head: The last layer.
        has_backbone: Whether the model is a head on a backbone, which `model.freeze` freezes even with random weights.
        is_pretrained: Whether that backbone starts from pretrained weights.
        fit_first_weights: Initialises weights from a sample of the first input, (N, *field.shape).
        has_member_axis: Whether the model is an ensemble that returns (N, members, outputs) in training mode.
        advance: Maps (N, L) new tokens and a recurrent state to (N, vocabulary) scores and the next state.
        translate: Maps (N, L) source tokens, and optionally a beam width, to a list of token indices for each row.
        has_attention: Whether `attention(sources, targets)` returns attention weights.
        fixes_export_length: Whether an exported graph would accept only one sequence length.
    """

    gains_from_bf16: bool = False
    requirements: Callable[..., Requirements] | None = None
    input_fields: Callable[..., dict[str, Any]] | None = None
    head: nn.Module | None = None
    has_backbone: bool = False
    is_pretrained: bool = False
    fit_first_weights: Callable[[Tensor], None] | None = None
    has_member_axis: bool = False
    advance: Callable[[Tensor, Any], tuple[Tensor, Any]] | None = None
    translate: Callable[..., list[list[int]]] | None = None
    has_attention: bool = False
    fixes_export_length: bool = False


def get_capabilities(model: Any) -> ModelCapabilities:
    """Return a model's capabilities.

    Args:
        model: A module; or, before one is built, its class or factory, for which only `gains_from_bf16`,
            `requirements` and `input_fields` are meaningful. A wrapper states its own as `capabilities`.
    """
    declared = getattr(model, "capabilities", None)
    if isinstance(declared, ModelCapabilities):
        return declared
    head = getattr(model, "head", None)
    modules = model.modules() if isinstance(model, nn.Module) else ()
    return ModelCapabilities(
        gains_from_bf16=bool(getattr(model, "gains_from_bf16", False)),
        requirements=getattr(model, "requirements", None),
        input_fields=getattr(model, "input_fields", None),
        head=head if isinstance(head, nn.Module) else None,
        has_backbone=hasattr(model, "pretrained"),
        is_pretrained=bool(getattr(model, "pretrained", False)),
        fit_first_weights=getattr(model, "fit_first_weights", None),
        has_member_axis=bool(getattr(model, "has_member_axis", False)),
        advance=getattr(model, "advance", None),
        translate=getattr(model, "translate", None),
        has_attention=bool(getattr(model, "attends", False)),
        fixes_export_length=any(getattr(module, "fixes_length", False) for module in modules),
    )


def find_stacked_weights(model: nn.Module) -> dict[Tensor, bool]:
    """Map each (members, rows, columns) weight to its layer's `stacked` flag, which is True for a hidden layer."""
    layers: list[Any] = [layer for layer in model.modules() if isinstance(getattr(layer, "stacked", None), bool)]
    return {layer.weight: layer.stacked for layer in layers if hasattr(layer, "weight")}
