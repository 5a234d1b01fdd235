"""Show runs in TensorBoard, to this machine only."""

import argparse
import re
import tempfile
import textwrap
import time
from contextlib import suppress
from pathlib import Path

from trainer.cli.loading import find
from trainer.errors import UsageError
from trainer.platforms import run_from_notebook
from trainer.report.text import short
from trainer.run.find import is_sweep, runs_under
from trainer.run.folder import Run
from trainer.run.place import OUTPUTS

EVENTS = "events.out.tfevents.*"
MAGIC = "%load_ext tensorboard\n%tensorboard --logdir"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=str(OUTPUTS), help="a run, a sweep, a folder of them, or `latest`")
    parser.add_argument("--port", type=int, help="default: the first free one from 6006")


def run(arguments: argparse.Namespace) -> None:
    folder = find("latest") if arguments.folder == "latest" else Path(arguments.folder).expanduser()
    if not is_sweep(folder) and not any(folder.rglob(EVENTS)):
        raise UsageError(f"There are no runs in {folder}. Start one with `train`, or name their folder.")
    if run_from_notebook() and not arguments.port:  # a server would block the cell, and may be on another machine
        print(f"To see the curves in this notebook, run this in a cell:\n\n{MAGIC} {short(folder.absolute())}")
        return

    from trainer.report.dashboard import serve

    with tempfile.TemporaryDirectory(prefix="trainer-board-") as scratch:
        links = Links(folder.absolute(), Path(scratch))
        linked = _holds_only_runs(folder.absolute()) and links.add_new()
        url = serve(links.root if linked else folder, arguments.port, folder)
        print(f"TensorBoard is at {url} (Ctrl-C stops it)", flush=True)
        while True:
            time.sleep(3)
            if linked:
                links.add_new()


def _holds_only_runs(folder: Path) -> bool:
    """Return whether it is a folder of runs, in which no other program has left events."""
    runs = {found.path for found in runs_under([folder])}
    return folder not in runs and all(runs.intersection(file.parents) for file in folder.rglob(EVENTS))


class Links:
    """A link under `root` to each run in a folder. TensorBoard names a run by its path, so a link says its settings."""

    def __init__(self, folder: Path, root: Path) -> None:
        self.folder, self.root, self.linked = folder, root, set[Path]()

    def add_new(self) -> bool:
        """Link the runs that have begun since the last call, and return whether the system allows links."""
        for found in runs_under([self.folder]):
            if found.path not in self.linked:
                try:
                    (self.root / self._name(found)).symlink_to(found.path, target_is_directory=True)
                except FileExistsError:
                    pass
                except OSError:  # Windows allows links only in developer mode
                    return False
                self.linked.add(found.path)
        return True

    def _name(self, found: Run) -> str:
        from trainer.sweep.folder import Sweep

        *folders, name = found.path.relative_to(self.folder).parts
        label = ""
        with suppress(UsageError, IndexError):  # a damaged run keeps its folder's name
            if is_sweep(found.path.parent) and name.isdigit():
                sweep = Sweep.load(found.path.parent)
                label, name = sweep.label(int(name)), name.zfill(len(str(sweep.planned - 1)))
            else:
                typed = found.origin().get("overrides", [])
                label = " ".join(line for line in typed if not re.match(r"(output|data|data\.\w*path)=", line))
        return re.sub(
            r"""[\\/:*?"<>|']""", "_", " ".join([*folders, name, textwrap.shorten(label, 80, placeholder="…")])
        ).strip()
