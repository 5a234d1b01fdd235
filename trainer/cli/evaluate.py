"""Score a run on its test split, or on new labelled data."""

import argparse
import json
from pathlib import Path
from typing import Any

from trainer.cli.loading import add_run, load, split_settings, tell
from trainer.errors import UsageError
from trainer.run.files import without_nan
from trainer.run.place import new_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("data", nargs="*", metavar="DATA", help="a labelled file or folder; and settings such as data.encoding=big5")
    add("--json", action="store_true", help="print the metrics as one JSON object")
    add("--figures", type=Path, metavar="DIR", help="also draw the figures, into a new or empty folder")


def run(arguments: argparse.Namespace) -> None:
    data, settings = split_settings(arguments.data)
    if len(data) > 1:
        raise UsageError(f"evaluate takes one file or folder, and was given {len(data)}.")
    figures = arguments.figures and arguments.figures.expanduser()
    if figures and (figures.is_file() or any(figures.glob("[!.]*"))):
        raise UsageError(f"{figures} is not empty. Name a new folder for the figures.")
    predictor = load(arguments, settings)

    from trainer.inference.evaluate import evaluate
    from trainer.report.layout import console
    from trainer.report.terminal import score_table

    result, count = evaluate(predictor, data[0] if data else None, tell, figures and new_folder(str(figures), ""))
    if arguments.json:
        print(json.dumps(without_nan(result.scores), ensure_ascii=False))
        return
    summary = predictor.run.summary()
    console().print(f"Epoch {summary['best_epoch']}, on {count:,} examples of {data[0] if data else 'the test split'}.")
    shown: dict[str, Any] = {"test": result.scores, "interval": result.intervals, "baseline": result.baseline}
    shown |= {"monitor": summary["monitor"], "remarks": result.remarks}
    console().print(score_table(shown, "score" if data else "test"))
    if figures:
        console().print(f"\nFigures are in {figures}")
