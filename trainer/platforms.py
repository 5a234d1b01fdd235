"""What is particular to Windows, to a notebook and to each kind of device."""

import glob
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

WINDOWS = sys.platform == "win32"
# Windows sends SIGBREAK for Ctrl-Break, and when the window is closed.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
PLAIN_IN_CMD = re.compile(r"[\w@+=:,./\\-]+")
QUOTED_FOR_POSIX = re.compile(r"'([+~]*[\w./@]+=.*)'")


class Backend(NamedTuple):
    """What is safe on a kind of device."""

    channels_last: bool
    non_blocking: bool
    float64: bool


# On MPS, channels-last tensors can give batch norm wrong gradients (pytorch/pytorch#175189), and a copy that doesn't
# block can read freed memory (#139550).
BACKENDS = {
    "cpu": Backend(channels_last=True, non_blocking=False, float64=True),
    "cuda": Backend(channels_last=True, non_blocking=True, float64=True),
    "mps": Backend(channels_last=False, non_blocking=False, float64=False),
}


def command_line(words: Iterable[str]) -> str:
    """Join words so that this system's shell splits them again."""
    return " ".join(map(_quoted_for_cmd if WINDOWS else shlex.quote, words))


def _quoted_for_cmd(word: str) -> str:
    if PLAIN_IN_CMD.fullmatch(word):
        return word
    return '"' + subprocess.list2cmdline([f" {word}"])[2:]  # which quotes only a word with a space


def command_arguments() -> list[str]:
    """Return the command's arguments. cmd.exe passes on the single quotes that other shells take off an override."""
    if not WINDOWS:
        return sys.argv[1:]
    return [quoted[1] if (quoted := QUOTED_FOR_POSIX.fullmatch(word)) else word for word in sys.argv[1:]]


def expand_wildcards(words: list[str]) -> list[str]:
    """Replace a pattern such as *.png by the files that it matches, which Windows' shells leave to the program."""
    expanded = []
    for word in words:
        is_pattern = WINDOWS and ("*" in word or "?" in Path(word).stem[:-1])  # a sentence may end in a question mark
        matches = glob.glob(word.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207  (it may be absolute)
        expanded += sorted(matches) or [word]
    return expanded


def set_up_streams() -> None:
    """Make pipes and files UTF-8, which on Windows they aren't, and let no character fail to print."""
    streams: list[Any] = [sys.stdin, sys.stdout, sys.stderr]
    for stream in streams:
        if hasattr(stream, "reconfigure"):
            chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")


def retry_on_permission_error[T](action: Callable[[], T], seconds: float = 1.0) -> T:
    """Act on a file. Windows refuses while another program has it open, if only to scan it, so try for a while."""
    deadline = time.monotonic() + (seconds if WINDOWS else 0)
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.02)


def in_notebook() -> bool:
    """Return whether this process is a notebook's kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def run_from_notebook() -> bool:
    """Return whether a notebook's cell has started this command."""
    return "JPY_PARENT_PID" in os.environ or "COLAB_RELEASE_TAG" in os.environ
