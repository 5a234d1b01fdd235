"""The errors that end a command, each with its exit status, and helpers that word their messages."""

import difflib
import signal
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


class TrainerError(Exception):
    """An error whose message says everything, so that it needs no traceback."""

    exit_status = 1


class UsageError(TrainerError):
    """The user's mistake, in the config, the data or a path."""

    exit_status = 2


class DataError(UsageError):
    """Data that can't be read, which a sweep tells from a mistake in one trial."""


class RunError(TrainerError):
    """A run that was set up rightly and could not go on."""


class WriteError(RunError):
    """A file that can't be written, which is the machine's fault and not a trial's."""


class Interrupted(KeyboardInterrupt):
    """SIGINT or SIGTERM."""

    def __init__(self, signum: int = signal.SIGINT) -> None:
        super().__init__(signum)
        self.exit_status = 128 + signum


def plural(count: int, noun: str) -> str:
    """Return the count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def summarise(names: Sequence[str], most: int = 20) -> str:
    """Join the first names with commas, and count the rest."""
    shown = ", ".join(names[:most]).replace("\n", " ")  # a heading may be wrapped
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def nearest(word: object, names: Iterable[object]) -> str | None:
    """Return the name that `word` most likely stands for, if any is near."""
    typed, known = str(word).lower(), {str(name).lower(): str(name) for name in names}
    close = sorted((name for name in known if len(typed) > 1 and name.startswith(typed)), key=len)
    close = close or difflib.get_close_matches(typed, known, n=1)
    return known[close[0]] if close else None


def did_you_mean(word: object, names: Iterable[object]) -> str:
    """Return a question about the nearest name, with a space before it, or nothing if none is near."""
    guess = nearest(word, names)
    return f" Did you mean '{guess}'?" if guess else ""


def suggest(word: object, names: Iterable[object], most: int = 30) -> str:
    """Return the end of a message about an unknown name: the nearest valid one, and the others."""
    listed = [str(name) for name in names]
    choices = f"Choose from: {', '.join(listed[:most])}{', ...' if len(listed) > most else '.'}" if listed else ""
    return f"{did_you_mean(word, listed)} {choices}".lstrip()


def reason(error: BaseException) -> str:
    return str(error) if isinstance(error, TrainerError) else f"{type(error).__name__}: {error}"


def cant_read(error: OSError) -> str:
    return f"Can't read {error.filename}: {error.strerror}." if error.strerror else str(error)


def unknown_key(key: str, keys: Iterable[str], choices: Mapping[str, str]) -> str:
    """Return the message for a dotted key that doesn't exist, with the nearest one that does."""
    keys = [name for name in keys if "_target_" not in name and not name.startswith("choices")]
    group, dot, last = key.rpartition(".")
    siblings = {name.removeprefix(group + dot): name for name in keys if dot and name.startswith(group + dot)}
    lasts = {name.rpartition(".")[2]: name for name in reversed(keys)}
    if last in lasts:
        guess = lasts.get(last)
    elif siblings:
        guess = siblings.get(nearest(last, siblings) or "")
    else:
        guess = nearest(key, keys) if dot else lasts.get(nearest(last, lasts) or "")
    message = f"There is no setting '{key}'." + (f" Did you mean '{guess}'?" if guess else "")
    if siblings and choices.get(group):
        return f"{message} {group}={choices[group]} has: {', '.join(siblings)}."
    return message if guess else f"{message} `train --cfg job` shows them all."


def require_path(path: Path) -> None:
    if not path.exists():
        siblings = (other.name for other in path.parent.glob("*"))
        raise UsageError(f"There is no {path}.{did_you_mean(path.name, siblings)}")
