"""The options of each config group, as their YAML files describe them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from trainer.config.signature import UNKNOWN, Signature, read_signature
from trainer.values import load_yaml

PACKAGED = Path(str(files("trainer.configs")))
GROUPS = ("model", "data", "optimizer", "scheduler", "early_stopping", "loss", "search", "experiment")


@dataclass(frozen=True)
class Option:
    """One YAML file of a group: its `name`, its first comment as `description`, and its `_target_`."""

    name: str
    description: str
    target: str | None

    @property
    def signature(self) -> Signature:
        return read_signature(import_path(self.target), 0) if self.target else UNKNOWN


def list_options(group: str, directories: Sequence[Path] = ()) -> list[Option]:
    """Return the packaged options of `group` and those in the user's `directories`, which take precedence."""
    paths = {path.stem: path for directory in (PACKAGED, *directories) for path in (directory / group).glob("*.yaml")}
    return [_read_option(group, path) for _, path in sorted(paths.items())]


def list_option_names(group: str) -> list[str]:
    """Return the sorted names of the packaged options of `group`."""
    return sorted(path.stem for path in (PACKAGED / group).glob("*.yaml"))


@cache
def packaged_targets() -> dict[str, str]:
    """Return each built-in class's import path by its stable name, which is its option's, such as `model/resnet`."""
    return {
        f"{group}/{option.name}": option.target
        for group in ("model", "data", "optimizer", "scheduler")
        for option in list_options(group)
        if option.target
    }


def import_path(target: str) -> str:
    """Return the import path for `target`, which may be a stable name or already an import path."""
    return packaged_targets().get(target, target)


def get_stable_name(target: str, selected_option: str) -> str:
    """Return what a run saves for `target`. Where options share a class, `selected_option` names it."""
    names = [name for name, path in packaged_targets().items() if path == import_path(target)]
    return selected_option if selected_option in names else next(iter(names), target)


def list_compatible_models(kind: str) -> list[str]:
    """Return the names of the packaged models that take data of `kind`, such as `image`."""
    return [model.name for model in list_options("model") if kind in model.signature.takes]


def _read_option(group: str, path: Path) -> Option:
    text = path.read_text(encoding="utf-8-sig")
    comments = [line[1:].strip() for line in text.splitlines() if line.startswith("#") and "@package" not in line]
    node: Any = load_yaml(text) or {}
    return Option(path.stem, comments[0] if comments else "", node.get(group, node).get("_target_"))
