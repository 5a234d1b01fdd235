"""A complete config as a file: a run's `config.yaml`, or the saved output of `train --cfg job`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from trainer.config.settings import Config
from trainer.config.trust import can_run_code, foreign_targets
from trainer.errors import UsageError, cant_read
from trainer.run.folder import Run
from trainer.run.migrations import migrate
from trainer.run.yaml_format import ConfigLoader
from trainer.values import flatten

REQUIRED_SECTIONS = ("choices", "model", "data", "optimizer", "scheduler", "early_stopping", "loss")
FIRST_LINES = re.compile(rb"format: \d+\r?\nchoices:")
OVERRIDE = re.compile(r"[^/\\]*=|[+~]*\w[\w.]*[/@][\w./@]+=|~\w")


@dataclass(frozen=True)
class ConfigFile:
    """A config that takes the place of the defaults.

    Attributes:
        path: The file's absolute path.
        content: Its settings, in the current format.
        code: For a trusted run's config, the directories from which that run imported code.
    """

    path: str
    content: Config
    code: list[str]


def extract_config_file(arguments: Sequence[str], trusted: bool = False) -> tuple[ConfigFile | None, list[str]]:
    """Read the config file among a command's arguments, if there is one.

    Args:
        arguments: Overrides and paths, as typed.
        trusted: Whether the file may name code that is not part of train.

    Returns:
        The file or None, and the other arguments.
    """
    paths = [argument for argument in arguments if not OVERRIDE.match(argument)]
    config_paths = [path for path in paths if _is_config_path(path)]
    if not config_paths:
        return None, list(arguments)
    if len(paths) > 1:
        raise UsageError(
            f"Expected only overrides beside the config {config_paths[0]}, but got the paths {', '.join(paths)}. "
            "To train on other data, set data.path."
        )
    path = Path(config_paths[0]).expanduser().absolute()
    content = _read_config(path)
    if not trusted:
        _reject_foreign_code(path, content)
    run = Run(path.parent)
    code = run.origin().get("code", []) if trusted and run.exists else []
    return ConfigFile(str(path), content, code), [argument for argument in arguments if argument not in paths]


def _is_config_path(argument: str) -> bool:
    """Recognise a config by its suffix, or by its first lines, since redirected output may have any name."""
    path = Path(os.path.expanduser(argument))  # noqa: PTH111  (Path raises for an unknown user)
    if not os.path.isfile(path):  # noqa: PTH113  (Path raises for an overlong name)
        return False
    if path.suffix.lower() in (".yaml", ".yml"):
        return True
    try:
        with path.open("rb") as file:
            return bool(FIRST_LINES.match(file.read(32)))
    except OSError as error:
        raise UsageError(cant_read(error)) from None


def _read_config(path: Path) -> Config:
    try:
        content = yaml.load(path.read_bytes(), ConfigLoader)
    except OSError as error:
        raise UsageError(cant_read(error)) from None
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{path} is not plain YAML: {error}") from None
    sections = content if isinstance(content, dict) else {}
    missing_sections = [name for name in REQUIRED_SECTIONS if not isinstance(sections.get(name), dict)]
    if missing_sections:
        raise UsageError(
            f"{path} is not a complete config: it lacks {', '.join(missing_sections)}. Expected a run's config.yaml "
            "or the output of `train --cfg job`. Put a partial config in DIR/experiment/NAME.yaml and run "
            "`train -cd DIR experiment=NAME`. To train on the file's text, set data=corpus and data.path."
        )
    for group in ("model", "data", "optimizer", "scheduler"):
        if not isinstance(content["choices"].get(group), str):
            raise UsageError(f"{path} is not a complete config: choices.{group} must name an option.")
    content = migrate(path, content, file_name="config.yaml")
    del content["format"]
    return content | {"output": None}  # the original run occupies its output directory


def _reject_foreign_code(path: Path, content: Config) -> None:
    foreign_code = foreign_targets(content)
    search = content.get("search")
    space = search.get("space") if isinstance(search, dict) else None
    if isinstance(space, dict):  # its entries become overrides
        overrides = [f"{key}={value}" for key, value in flatten(space).items()]
        foreign_code += filter(can_run_code, overrides)
    if foreign_code:
        raise UsageError(
            f"{path} names code that is not part of train: {', '.join(foreign_code)}. If the config is yours, or you "
            "trust its author, add --trust."
        )
