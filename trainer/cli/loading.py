"""What the verbs share: their common options, and finding and loading runs."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from trainer.errors import UsageError
from trainer.platforms import expand_wildcards
from trainer.report.ranking import Entry
from trainer.report.text import printable, short
from trainer.run.find import locate, runs_under

if TYPE_CHECKING:
    from trainer.inference.predictor import Predictor

SETTING = re.compile(r"data\.\w+=.*|[a-z_.]+=\S+")


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's or a sweep's folder, or `latest`")
    add_trust(parser)


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust", action="store_true", help="let it run code that is not part of train")


def add_config_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-cd", "--config-dir", action="append", default=[], type=Path, help="with your own configs")


def split_settings(words: list[str]) -> tuple[list[str], list[str]]:
    """Return the inputs among the words, and the settings, such as data.encoding=big5."""
    settings = [word for word in words if SETTING.fullmatch(word) and not Path(word[:200]).exists()]
    return [word for word in words if word not in settings], settings


def find(name: str) -> Path:
    """Locate a run or a sweep, and say which one `latest` meant."""
    folder = locate(name)
    if name == "latest":
        print(f"latest is {printable(short(folder))}", file=sys.stderr)
    return folder


def find_folders(names: list[str]) -> list[Path]:
    """Locate runs, sweeps and folders of them."""
    return [path if (path := Path(name).expanduser()).is_dir() else find(name) for name in expand_wildcards(names)]


def read_entries(folders: list[Path]) -> list[Entry]:
    """Read every run in or below the folders. A damaged one is named and left out."""
    entries = []
    for found in runs_under(folders):
        try:
            entries.append(Entry.read(found))
        except UsageError as error:
            tell(f"Left out: {error}")
    if not entries:
        raise UsageError(f"There are no runs to compare in {', '.join(map(str, folders))}.")
    return entries


def load(arguments: argparse.Namespace, settings: list[str]) -> "Predictor":
    folder = find(arguments.run)

    from trainer.inference.predictor import Predictor
    from trainer.inference.run_status import describe_unfinished_run

    predictor = Predictor(folder, settings, arguments.trust)
    note = describe_unfinished_run(predictor.run)
    if note:
        print(printable(note), file=sys.stderr)  # unwrapped, so that the command can be pasted
    return predictor


def tell(note: str) -> None:
    from trainer.report.layout import console, prose

    console(stderr=True).print(prose(note, "yellow"))
