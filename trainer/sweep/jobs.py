"""How many trials run at once on this machine, where the user doesn't say."""

import os
import platform
import shutil
from pathlib import Path

import psutil

from trainer.config.settings import Config
from trainer.run.folder import DATA_PATHS
from trainer.values import Search

MOST_JOBS = 8
TRIAL_BYTES, BYTES_PER_FILE_BYTE = 3 << 30, 20  # generous guesses of a trial's memory
PRETRAINED = ("timm", "huggingface")  # each trial would compute the same features, or else needs much memory


def automatic_jobs(search: Search, configs: list[Config], trials: int) -> int:
    """Return a trial for each core, since small steps use several cores poorly; or 1, where that would do harm.

    A search, pruning and a time limit would give other results in parallel. `configs` are those of some trials.
    """
    if search.method != "grid" or search.prune:
        return 1
    if any(one["time_limit"] or one["choices"]["model"] in PRETRAINED or not _on_cpu(one["device"]) for one in configs):
        return 1
    files = {Path(path) for one in configs for key in DATA_PATHS if isinstance(path := one["data"].get(key), str)}
    each = TRIAL_BYTES + BYTES_PER_FILE_BYTE * sum(file.stat().st_size for file in files if file.is_file())
    return max(1, min(trials, _cores(), psutil.virtual_memory().available // each, MOST_JOBS))


def _on_cpu(device: str) -> bool:
    """Tell it without torch, whose import the workers would have to wait for."""
    apple = platform.system() == "Darwin" and platform.machine() == "arm64"
    return device == "cpu" or (device == "auto" and not apple and not shutil.which("nvidia-smi"))


def _cores() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MOST_JOBS
    return min(psutil.cpu_count(logical=False) or 1, allowed, int(asked) if asked.isdigit() else MOST_JOBS)
