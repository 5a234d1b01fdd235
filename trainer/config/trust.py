"""A saved config may come from an untrusted author, so without trust it may name only built-in options."""

import re
from collections.abc import Iterator
from typing import Any

from trainer.config.catalog import packaged_targets
from trainer.errors import UsageError

CODE_IN_OVERRIDE = re.compile(r"\$\{|_target_|^[+~]*hydra|^[^=]*[/@]|^[^.=]*=.*\.\.")


def can_run_code(override: str) -> bool:
    """Return whether a saved `override` can run code: by a resolver, a target, a plugin or a foreign config."""
    return bool(CODE_IN_OVERRIDE.search(override))


def foreign_targets(config: dict[str, Any]) -> list[str]:
    """Return the targets in `config` that are not built in, including all nested ones."""
    groups = [node for node in config.values() if isinstance(node, dict)]
    nested_targets = [target for node in groups for target in _find_targets(list(node.values()))]
    group_targets = [str(node["_target_"]) for node in groups if "_target_" in node]
    return nested_targets + [target for target in group_targets if target not in packaged_targets()]


def require_trust(config: dict[str, Any], trusted: bool) -> None:
    """Raise `UsageError` if `config` names foreign code and is not `trusted`."""
    targets = foreign_targets(config)
    if targets and not trusted:
        raise UsageError(
            f"This run names code that is not part of train: {', '.join(targets)}. If the run is yours, or you trust "
            "whoever made it, add --trust."
        )


def _find_targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if "_target_" in node:
            yield str(node["_target_"])
        node = list(node.values())
    for child in node if isinstance(node, list) else []:
        yield from _find_targets(child)
