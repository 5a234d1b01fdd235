"""Finds the settings in which runs differ: those that were chosen, and the defaults that came with them."""

from collections.abc import Sequence

from trainer.report.ranking import REPEATS, Entry, Group, grouped
from trainer.report.text import setting


def varying(entries: Sequence[Entry]) -> list[str]:
    """Return every setting that isn't the same in all runs, the groups' options first."""
    keys = dict.fromkeys([key for entry in entries for key in entry.choices] + [k for e in entries for k in e.settings])
    return [key for key in keys if _varies(key, entries)]


def differing(entries: Sequence[Entry]) -> list[str]:
    """Return the settings that tell runs apart, without those that merely follow from another model or data."""
    typed = {line.partition("=")[0].lstrip("+~") for entry in entries for line in entry.arguments}
    chosen = [key for key in typed if any(key in entry.choices for entry in entries)]
    return [key for key in varying(entries) if key in typed or not _follows(key, chosen, entries)]


def distinguishing(ranking: Sequence[Group]) -> list[str]:
    """Return the settings that tell a ranking's rows apart."""
    keys = differing([entry for group in ranking for entry in group.entries])
    return [key for key in keys if key not in REPEATS] if any(len(group.entries) > 1 for group in ranking) else keys


def implied(entries: Sequence[Entry]) -> dict[str, list[str]]:
    """Return what `differing` leaves out, as overrides, by the choice that brought them, such as "model=vgg"."""
    shown, found = differing(entries), dict[str, list[str]]()
    choices = [key for key in shown if any(key in entry.choices for entry in entries)]
    for key in (key for key in varying(entries) if key not in shown):
        causes = next(([choice] for choice in choices if _follows(key, [choice], entries)), choices)
        for cause, entry in {spelled(entry, causes): entry for entry in entries if key in entry.settings}.items():
            found.setdefault(cause, []).append(spelled(entry, [key]))
    return found


def spelled(entry: Entry, keys: Sequence[str]) -> str:
    """Return those of the keys that a run has, as overrides."""
    return " ".join(f"{key}={setting(entry.settings[key])}" for key in keys if key in entry.settings)


def _varies(key: str, entries: Sequence[Entry]) -> bool:
    return len({repr(entry.settings.get(key)) for entry in entries}) > 1


def _follows(key: str, choices: Sequence[str], entries: Sequence[Entry]) -> bool:
    """Return whether a setting is the same in all runs that have the same options for those groups."""
    families = grouped(entries, lambda entry: tuple(entry.choices.get(choice) for choice in choices))
    return not any(_varies(key, family) for family in families)
