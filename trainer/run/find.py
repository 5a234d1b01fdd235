"""Finds runs and sweeps by the ways in which users name them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trainer.errors import UsageError
from trainer.run.folder import Run
from trainer.run.place import LATEST, OUTPUTS, SWEEP


def is_sweep(folder: Path) -> bool:
    return (folder / SWEEP).is_file()


def names_run(name: str) -> bool:
    """Return whether a word stands for a run or a sweep."""
    folder = Path(name).expanduser()
    return name == "latest" or Run(folder).exists or is_sweep(folder)


def locate(name: str) -> Path:
    """Return the run or sweep that `name` stands for: its folder, or `latest`."""
    folder = Path(name).expanduser().absolute()
    if name == "latest" and not folder.exists():
        return _latest()
    if not folder.exists():
        raise UsageError(f"There is no folder {name}.")
    if not Run(folder).exists and not is_sweep(folder):
        raise UsageError(f"{name} is not the folder of a run or a sweep: it has no summary.json or {SWEEP}.")
    return folder


def _latest() -> Path:
    """Return the last run or sweep that was started from this folder."""
    named = Path(os.fsdecode(LATEST.read_bytes())).absolute() if LATEST.is_file() else None
    if named and (Run(named).exists or is_sweep(named)):
        return named
    first_files = [*OUTPUTS.glob("*/origin.json"), *OUTPUTS.glob("*/0/origin.json")]
    started = {path.absolute().parents[len(path.parts) - 3]: path.stat().st_mtime_ns for path in first_files}
    if not started:
        raise UsageError(f"There are no runs in {OUTPUTS.absolute()}. Name a run's folder.")
    return max(started, key=started.__getitem__)


def runs_under(folders: Iterable[Path]) -> list[Run]:
    """Return every run in or below the folders, each once, with a sweep's trials in their order."""
    found: dict[Path, Run] = {}
    for folder in folders:
        for parent, children, files in os.walk(folder):
            children.sort(key=lambda name: name.zfill(12))
            if "summary.json" in files and "config.yaml" in files:
                found.setdefault(Path(parent).resolve(), Run(Path(parent).absolute()))
                children.clear()
    return list(found.values())


def restarted_run(config: dict[str, Any], launch: str | None) -> Run | None:
    """Return the run that this same command began before torchrun restarted it."""
    folders = [Path(config["output"])] if config["output"] else sorted(OUTPUTS.glob("*"), reverse=True)
    for run in map(Run, map(Path.absolute, folders)):
        if run.exists and run.origin().get("launch") == launch and run.config() == config:
            return run if config["output"] or run.summary()["status"] != "finished" else None
    return None
