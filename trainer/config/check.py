"""Validates a config before any data is loaded."""

from typing import Any

from trainer.config.catalog import get_stable_name, import_path, list_compatible_models
from trainer.config.settings import OPTIONAL, Config, Settings
from trainer.config.signature import Signature, read_signature
from trainer.config.types import check_keys, check_value, field_types
from trainer.errors import UsageError, unknown_key
from trainer.metrics import find_metric
from trainer.values import Augmenting, Splitting, Transfer, flatten

# How many leading arguments of each group's target the program supplies.
SUPPLIED_ARGUMENT_COUNTS = {"model": 1, "data": 0, "optimizer": 1, "scheduler": 1}
SHARED_SETTING_TYPES = {"data": field_types(Splitting) | {"augment": Augmenting}, "model": field_types(Transfer)}


def check(config: Config) -> Config:
    """Return `config` with its values converted to their annotated types, or raise `UsageError`."""
    if "experiment" in config:
        raise UsageError("An experiment's YAML file must begin with the line '# @package _global_'.")
    types = field_types(Settings)
    unknown_keys = config.keys() - types.keys()
    if unknown_keys:
        key = min(map(str, unknown_keys))
        raise UsageError(unknown_key(key, [name for name in (*types, *flatten(config)) if name != key], {}))
    config = check_keys(
        "",
        config | {key: config.get(key, value) for key, value in OPTIONAL.items()},
        Signature(types, required=frozenset(types)),
    )
    for group in SUPPLIED_ARGUMENT_COUNTS:
        config[group] = _check_group(group, config[group], f"{group}/{config['choices'].get(group)}")
    if config["epochs"] is None and not config["time_limit"]:
        raise UsageError("A run needs epochs or a time_limit.")
    _check_model_takes_data(config)
    _check_fold(config["data"].get("fold", 0), config["data"].get("folds"))
    if _read_group_signature("data", config["data"]).gives == "series":
        require_validation(config, "A forecaster chooses its epochs and calibrates its intervals on validation data")
    config["early_stopping"]["monitor"] = _check_monitor(config["early_stopping"].get("monitor", "auto"))
    return config


def normalize_targets(config: Config) -> Config:
    """Return an unchecked `config` with each built-in `_target_` under its stable name, as `check` leaves it."""
    for group in SUPPLIED_ARGUMENT_COUNTS:
        node = config.get(group)
        if isinstance(node, dict) and "_target_" in node:
            node["_target_"] = get_stable_name(node["_target_"], f"{group}/{config['choices'].get(group)}")
    return config


def require_validation(config: Config, reason: str) -> None:
    """Raise `UsageError`, beginning with `reason`, if `config` has no validation split."""
    data = config["data"]
    if data.get("val_size") == 0 and not data.get("folds") and not data.get("val_path"):
        raise UsageError(f"{reason}, but data.val_size=0 leaves none. Set data.val_size above 0.")


def _read_group_signature(group: str, node: Any) -> Signature:
    if not isinstance(node, dict) or "_target_" not in node:
        raise UsageError(f"The YAML file of this {group} needs a '_target_' that names its class.")
    return read_signature(
        import_path(check_value(f"{group}._target_", node["_target_"], str)), SUPPLIED_ARGUMENT_COUNTS[group]
    )


def _check_group(group: str, node: Any, selected_option: str) -> Config:
    signature = _read_group_signature(group, node)
    types = signature.types | SHARED_SETTING_TYPES.get(group, {})
    settings = {key: value for key, value in node.items() if key not in ("_target_", "_partial_")}
    settings = check_keys(group, settings, Signature(types, signature.required, signature.accepts_unknown_keys))
    return {"_target_": get_stable_name(node["_target_"], selected_option)} | settings


def _check_model_takes_data(config: Config) -> None:
    takes = _read_group_signature("model", config["model"]).takes
    gives = _read_group_signature("data", config["data"]).gives
    if takes and gives and gives not in takes:
        model = config["choices"]["model"]
        data = config["choices"]["data"]
        raise UsageError(
            f"model={model} takes {' or '.join(takes)} data, but data={data} gives {gives} data. "
            f"Models that take it: {', '.join(list_compatible_models(gives))}."
        )


def _check_fold(fold: int, folds: int | None) -> None:
    if fold >= (folds or 1):
        raise UsageError(f"data.fold={fold} needs data.folds above {fold}: folds are counted from 0.")


def _check_monitor(monitor: str) -> str:
    """Return the metric's name, which may also be given as `metrics.csv` spells it."""
    name = monitor.removeprefix("val_")
    if name != "auto":
        find_metric(name)
    return name
