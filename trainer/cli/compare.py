"""Rank runs, or a sweep's trials, by their validation score."""

import argparse
from pathlib import Path

from trainer.cli.loading import find_folders, read_entries, tell
from trainer.errors import TrainerError, UsageError
from trainer.report.text import short
from trainer.run.outputs import validate_output_path
from trainer.run.place import OUTPUTS, new_folder

PLOT = OUTPUTS / "compare.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", metavar="DIR", help="runs, sweeps or folders of them; default: outputs")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write a row for each run")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help=f"for the curves; default: {PLOT.as_posix()}")


def run(arguments: argparse.Namespace) -> None:
    from trainer.report.layout import console, fields
    from trainer.report.leaderboard import draw_curves, print_leaderboard, write_csv
    from trainer.report.ranking import contests

    if arguments.plot and arguments.plot.suffix.lower() != ".png":
        raise UsageError(f"The curves are drawn as .png. Rename {arguments.plot.name}.")
    entries = read_entries(find_folders(arguments.folders or [str(OUTPUTS)]))
    print_leaderboard(entries)
    if arguments.csv:
        write_csv(arguments.csv.expanduser(), entries)
    first = arguments.plot.expanduser() if arguments.plot else PLOT
    drawn = []
    try:
        new_folder(str(first.parent), "")
        for place, ranking in enumerate(contests(entries), 1):
            path = first.with_stem(f"{first.stem}_{place}") if place > 1 else first
            validate_output_path(path, [entry.run for entry in entries])
            drawn += [short(path)] if draw_curves(path, ranking, entries) else []
    except TrainerError as error:
        if arguments.plot:
            raise
        tell(f"The curves are not drawn. {error}")  # the table is worth having in a folder that is read-only
    if drawn:
        console().print(fields({"figures": ", ".join(drawn)}))
