"""How numbers and paths are worded."""

import json
import math
import re
import sys
from pathlib import Path

from trainer.platforms import command_line

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # which steer a terminal


def printable(text: str) -> str:
    """Spell out the control characters in users' text, such as \\x1b."""
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def print_result(text: str, end: str = "\n") -> None:
    """Print to standard output: exactly, unless that is a terminal."""
    print(printable(text) if sys.stdout.isatty() else text, end=end, flush=True)


def number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "-"
    size = abs(value)
    return f"{value:,.0f}" if 1e4 <= size < 1e12 else f"{value:.4f}" if 1e-3 <= size < 100 else f"{value:.5g}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if not minutes:
        return f"{seconds:.1f}s"
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def short(path: Path) -> str:
    """Return the path as a user would type it in this folder."""
    return command_line([(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()])


def run_argument(folder: Path, needs_trust: bool) -> str:
    """Return a run or a sweep as a command that loads it must name it."""
    return f"{short(folder)} --trust" if needs_trust else short(folder)


def setting(value: object) -> str:
    """Return a value as it is typed in an override, but a file by its name alone."""
    if isinstance(value, str):
        return Path(value).name if Path(value).is_absolute() else value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
