"""A saved run's config, and the overrides that a saved run or sweep accepts."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import reduce
from typing import Any

from trainer.config.catalog import GROUPS
from trainer.config.check import check
from trainer.config.settings import Config
from trainer.config.signature import make_importable
from trainer.config.trust import require_trust
from trainer.errors import UsageError, unknown_key
from trainer.run.folder import Run
from trainer.values import flatten

CHANGEABLE_KEYS = (
    *("epochs", "batch_size", "accumulate", "clip", "penalty.*", "device", "precision", "compile"),
    *("time_limit", "graph", "figures", "histograms"),
    *("optimizer.*", "scheduler.*", "early_stopping.patience", "early_stopping.min_delta", "loss.label_smoothing"),
    *("data.root", "data.*path", "data.augment.*"),
)
FIXED_KEY_REASONS = {
    "model": "the saved weights belong to the model as it was",
    "optimizer": "the saved state belongs to the optimizer as it was",
    "data": "the run's weights and scores belong to its data as it was",
    "seed": "the saved random state has taken its place",
    "output": "a run resumes in its own directory, which you may copy or move first",
}


def saved_config(run: Run) -> Config:
    """Return the checked config of `run`. Foreign code is rejected unless `run.trusted` is set."""
    config = run.config()
    require_trust(config, run.trusted)
    if run.trusted:
        make_importable(run.origin().get("code", []))
    return check(config)


def parse_saved_overrides(
    overrides: Sequence[str],
    changeable_keys: Sequence[str],
    describe_rejection: Callable[[str], str],
    saved_values: Mapping[str, Any] | None = None,
    as_text: bool = False,
) -> Iterator[tuple[str, str, Any]]:
    """Yield each override of a saved run or sweep with its key and value, or raise `UsageError`.

    Args:
        overrides: `key=value` arguments, as typed.
        changeable_keys: Glob patterns of the keys that may change. A `_target_` never may.
        describe_rejection: Returns the error message for any other key.
        saved_values: If given, the only keys that exist. An override may repeat the value of a fixed one.
        as_text: Whether values are plain strings, which spares importing Hydra.
    """
    for override in overrides:
        key, value = override.partition("=")[::2] if as_text else _parse_override(override)
        is_known = saved_values is None or key in saved_values
        if is_known and not key.endswith("_target_") and any(fnmatchcase(key, glob) for glob in changeable_keys):
            yield override, key, value
        elif not (saved_values and is_known and saved_values[key] == value):
            raise UsageError(describe_rejection(key))


def _parse_override(override: str) -> tuple[str, Any]:
    from trainer.config.overrides import parse, quote  # which imports Hydra

    parsed_override = parse(quote(override))
    if parsed_override.is_sweep_override() or parsed_override.is_delete():
        raise UsageError(f"A run is resumed with plain key=value overrides, not '{override}'.")
    return parsed_override.key_or_group, parsed_override.value()


def apply_resume_overrides(config: Config, overrides: Sequence[str]) -> tuple[Config, list[str]]:
    """Return a run's saved `config` with `overrides` applied, and those of them that changed a value."""
    choices = config["choices"]
    saved_values = flatten(config) | choices

    def describe_rejection(key: str) -> str:
        if key not in saved_values:
            return unknown_key(key, [*GROUPS, *saved_values], choices)
        reason = FIXED_KEY_REASONS.get(key.partition(".")[0], "the epochs so far would not compare with the rest")
        return f"{key} can't change in a resumed run: {reason}. These can: {', '.join(CHANGEABLE_KEYS)}."

    effective_overrides = []
    for override, key, value in parse_saved_overrides(overrides, CHANGEABLE_KEYS, describe_rejection, saved_values):
        previous_value = flatten(config)[key]
        config = copy.deepcopy(config)
        *parent_keys, name = key.split(".")
        reduce(dict.__getitem__, parent_keys, config)[name] = value
        config = check(config)
        if flatten(config)[key] != previous_value:
            effective_overrides.append(override)
    return config, effective_overrides
