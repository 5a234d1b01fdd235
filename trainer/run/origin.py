"""What a run records of where it came from. Environment variables, which hold secrets, are not part of it."""

import hashlib
import os
import platform
import sys
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from trainer import __version__
from trainer.platforms import command_line


@dataclass(frozen=True)
class Origin:
    """How a run was asked for.

    Attributes:
        overrides: The overrides that make this run alone, as they are typed.
        options: The command's other arguments, such as `-cd DIR`.
        code: Folders in which the user's own `_target_`s are found.
        since: When it was asked for, on the monotonic clock.
    """

    overrides: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)

    def record(self) -> dict[str, Any]:
        return {
            "overrides": self.overrides,
            "options": self.options,
            "code": self.code,
            "command": command_line([Path(sys.argv[0]).name, *sys.argv[1:]]),
            "started": datetime.now().astimezone().isoformat(),
            "versions": _versions(),
            "hardware": {"system": platform.platform(), "cores": os.cpu_count()},
            "launch": launch_id(),
        }


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import version

    packages = {name: version(name) for name in ("torch", "torchvision", "numpy", "hydra-core")}
    return {"trainer-cli": __version__, "python": platform.python_version()} | packages


def launch_id() -> str | None:
    """Return a digest that is the same for all attempts of one torchrun command."""
    launch = os.environ.get("TORCHELASTIC_RUN_ID")
    return launch and hashlib.sha256(launch.encode()).hexdigest()[:16]


def restarts() -> int:
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))
