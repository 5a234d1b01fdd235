"""A checked config as typed values, which is all that the code below `config/` sees of it."""

import importlib
from dataclasses import MISSING, dataclass, fields
from functools import partial
from typing import Any, Self

from trainer.config.catalog import import_path
from trainer.config.types import field_types
from trainer.errors import UsageError, suggest
from trainer.values import (
    Augmenting,
    Auto,
    AutoEpochs,
    Count,
    Device,
    Duration,
    Fraction,
    Location,
    Loss,
    Penalty,
    Positive,
    Precision,
    Seed,
    Splitting,
    Stopping,
    Transfer,
)

Config = dict[str, Any]

SPLITTING_KEYS = tuple(field_types(Splitting))
TRANSFER_KEYS = tuple(field_types(Transfer))


@dataclass(frozen=True)
class Settings:
    """The top level of the config. A group with a `_target_` stays a dictionary, for `build`."""

    choices: dict[str, str]
    model: Config
    data: Config
    optimizer: Config
    scheduler: Config
    early_stopping: Stopping
    loss: Loss
    epochs: Auto | Count | None
    auto_epochs: AutoEpochs
    batch_size: Auto | Count
    auto_batch_limit: Count
    accumulate: Count
    clip: Positive | None
    penalty: Penalty
    seed: Seed
    device: Device
    precision: Precision
    compile: bool
    output: Location | None
    time_limit: Duration | None = None
    auto_batch_steps: Count = 32
    ema: Fraction = 0.0
    recompute_batch_norm: bool = False  # a saved config without the key was trained without it
    graph: Auto | bool = "auto"
    figures: Auto | bool = "auto"
    histograms: bool = False

    @classmethod
    def of(cls, config: Config) -> Self:
        groups = {"early_stopping": Stopping, "loss": Loss, "penalty": Penalty, "auto_epochs": AutoEpochs}
        return cls(**config | {key: group(**config[key]) for key, group in groups.items()})

    @property
    def network(self) -> Config:
        return self.network_of(self.model)

    @staticmethod
    def network_of(model: Config) -> Config:
        """The model's own settings, without those that all models share."""
        return {key: value for key, value in model.items() if key not in TRANSFER_KEYS}

    @property
    def transfer(self) -> Transfer:
        return Transfer(**{key: self.model[key] for key in TRANSFER_KEYS if key in self.model})

    @property
    def source(self) -> Config:
        """The data's own settings. A loss that the user has chosen says what an ambiguous target is."""
        source = {key: value for key, value in self.data.items() if key not in (*SPLITTING_KEYS, "augment")}
        if source.get("task") == "auto" and self.loss.name != "auto":
            source["task"] = "classification" if self.loss.name == "cross_entropy" else "regression"
        return source

    @property
    def splitting(self) -> Splitting:
        return Splitting(**{key: self.data[key] for key in SPLITTING_KEYS if key in self.data})

    @property
    def augmenting(self) -> Augmenting:
        return Augmenting(**self.data.get("augment", {}))


OPTIONAL = {field.name: field.default for field in fields(Settings) if field.default is not MISSING}


def build(node: Config, *arguments: Any) -> Any:
    """Call the `_target_` of `node` with the positional `arguments`, and its settings as keywords.

    Hydra's `instantiate` would wrap the target's errors, and resolve `${...}` in a saved run's text once more.
    """
    keyword_arguments = {key: _build_nested(value) for key, value in node.items() if not key.startswith("_")}
    return locate_target(node)(*arguments, **keyword_arguments)


def locate_target(node: Config) -> Any:
    """Import and return the `_target_` of `node`."""
    module_name, _, name = import_path(node["_target_"]).rpartition(".")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise UsageError(f"Can't import '{node['_target_']}': {error}.") from None
    if not hasattr(module, name):
        defined_names = [
            key for key, value in vars(module).items() if getattr(value, "__module__", None) == module_name
        ]
        raise UsageError(f"There is no '{name}' in {module.__file__}. {suggest(name, defined_names)}")
    return getattr(module, name)


def _build_nested(value: Any) -> Any:
    if isinstance(value, dict) and "_target_" in value:
        return partial(build, value) if value.get("_partial_") else build(value)
    return value
