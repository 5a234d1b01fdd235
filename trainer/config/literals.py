"""Keeps `${...}` in an override from being interpolated when a file or a column has exactly that name."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from trainer.config.hydra_internals import set_values
from trainer.config.overrides import LIST_KEYS, parse, quote_literal
from trainer.config.types import check_value, field_types
from trainer.errors import UsageError
from trainer.values import ParseOptions

COLUMN_KEYS = re.compile(rf"{LIST_KEYS.pattern}|data\.(date|group|split_by)")
INTERPOLATION_START = re.compile(r"(\\*)\$\{")


def apply_overrides(config: DictConfig, overrides: list[Override]) -> None:
    """Set the overrides' values. Column names with `${` come last, since the others say which table to read."""
    last_by_key = {override.key_or_group: override for override in overrides}
    deferred = [
        override for key, override in last_by_key.items() if COLUMN_KEYS.fullmatch(key) and _has_interpolation(override)
    ]
    immediate = [override for override in overrides if override not in deferred]
    # `output` is created by the run, so a directory of that name is no evidence.
    set_values(
        config,
        [item if item.key_or_group == "output" else _escape_override(item, _is_existing_path) for item in immediate],
    )
    if deferred:
        candidates = [name for override in deferred for name in _get_values(override)]
        column_names = _read_column_names(config, [str(name) for name in candidates])
        set_values(config, [_escape_override(override, column_names.__contains__) for override in deferred])


def escape_interpolations(value: Any) -> Any:
    """Return `value` with `${` escaped in every nested string, so that OmegaConf resolves it to the original."""
    if isinstance(value, dict):
        return {key: escape_interpolations(child) for key, child in value.items()}
    if isinstance(value, list):
        return [escape_interpolations(child) for child in value]
    return INTERPOLATION_START.sub(r"\1\1\\${", value) if isinstance(value, str) else value


def _get_values(override: Override) -> list[object]:
    value = override.value()
    return list(value) if isinstance(value, list) else [value]


def _has_interpolation(override: Override) -> bool:
    return any(isinstance(value, str) and "${" in value for value in _get_values(override))


def _is_existing_path(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111  (Path raises for an overlong name)


def _escape_override(override: Override, is_literal: Callable[[str], bool]) -> Override:
    """Return the override with `${` escaped in each value for which `is_literal` holds."""
    values = _get_values(override)
    if not _has_interpolation(override) or not all(isinstance(value, str) for value in values):
        return override
    quoted_values = ",".join(
        quote_literal(escape_interpolations(text) if is_literal(text) else text) for text in map(str, values)
    )
    key = str(override.input_line).partition("=")[0]
    return parse(f"{key}=[{quoted_values}]" if isinstance(override.value(), list) else f"{key}={quoted_values}")


def _read_column_names(config: DictConfig, expected_names: list[str]) -> set[str]:
    """Return the header of data.path; or no names if it is not a readable table, which loading reports later."""
    from trainer.data.io.table import read_table
    from trainer.data.reading import Reading  # these import torch and pandas

    path = OmegaConf.select(config, "data.path")
    if not isinstance(path, str):
        return set()
    options = {key: config.data[key] for key in field_types(ParseOptions) if key in config.data}
    try:
        reading = Reading("train", ParseOptions.of(check_value("data", options, ParseOptions)))
        return set(next(read_table(Path(path).expanduser(), reading, expected_names)).columns)
    except (UsageError, OSError):
        return set()
