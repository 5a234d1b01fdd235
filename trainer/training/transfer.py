"""Starting from trained weights: a pretrained model's, or those of one of the user's own runs."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from trainer.config.catalog import import_path
from trainer.config.settings import Settings, locate_target
from trainer.errors import UsageError
from trainer.models.pretrained import encoders_of
from trainer.report.ranking import best_run
from trainer.run.find import locate
from trainer.run.folder import Run
from trainer.schema import Batch, Schema
from trainer.schema.capabilities import get_capabilities


def get_expected_inputs(settings: Settings) -> dict[str, Any] | None:
    """Return, as a schema's JSON without targets, the inputs that the initial weights expect, if they expect any."""
    if start_from := settings.transfer.start_from:
        return _open_source_run(start_from, settings).schema() | {"targets": []}
    get_input_fields = get_capabilities(locate_target(settings.model)).input_fields
    return Schema(get_input_fields(**settings.network), ()).to_json() if get_input_fields else None


def load_initial_weights(model: Any, settings: Settings, sample: Iterable[Batch]) -> None:
    """Load all weights but the head's. A model with no earlier weights may fit some to a `sample` of its data."""
    if start_from := settings.transfer.start_from:
        head_ids = {id(tensor) for tensor in _require_head(model).state_dict(keep_vars=True).values()}
        current_weights = model.state_dict(keep_vars=True)
        saved_weights = _open_source_run(start_from, settings).best_weights()
        try:
            model.load_state_dict(
                saved_weights | {name: tensor for name, tensor in current_weights.items() if id(tensor) in head_ids}
            )
        except RuntimeError:
            raise _build_mismatch_error(start_from) from None
    elif encoders := encoders_of(model):
        for encoder in encoders.values():
            encoder.load_pretrained()
    elif fit_first_weights := get_capabilities(model).fit_first_weights:
        with torch.no_grad():
            fit_first_weights(torch.cat([batch.inputs[0] for batch in sample]))


def configure_body(model: nn.Module, settings: Settings) -> float:
    """Freeze the body of `model` if `settings` ask for it, and return the factor on the body's learning rate."""
    transfer = settings.transfer
    has_trained_weights = transfer.start_from or get_capabilities(model).is_pretrained
    if transfer.freeze:
        if not has_trained_weights and not get_capabilities(model).has_backbone:
            raise UsageError("model.freeze needs trained weights: use model=timm, or set model.start_from=RUN.")
        model.requires_grad_(False).eval()  # which keeps batch norm's statistics as they are too
        _require_head(model).requires_grad_(True).train()
    return transfer.body_lr_ratio if has_trained_weights else 1.0


def _require_head(model: nn.Module) -> nn.Module:
    head = get_capabilities(model).head
    if head is None:
        raise UsageError("To start from other weights, a model must call its last layer `head`.")
    return head


def _open_source_run(start_from: str, settings: Settings) -> Run:
    run = best_run(locate(start_from))
    run.summary()  # refuses a newer format
    if import_path(run.config()["model"]["_target_"]) != import_path(settings.model["_target_"]):
        raise _build_mismatch_error(start_from)
    return run


def _build_mismatch_error(start_from: str) -> UsageError:
    config = best_run(locate(start_from)).config()
    overrides = [
        f"model.{key}={value}" for key, value in Settings.network_of(config["model"]).items() if key != "_target_"
    ]
    return UsageError(
        f"{start_from} holds another model. Add: model={config['choices']['model']} {' '.join(overrides)}"
    )
