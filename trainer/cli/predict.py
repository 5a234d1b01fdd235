"""Predict for new images, rows, series or sentences, as CSV or JSON."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from trainer.cli.loading import add_run, load, split_settings, tell
from trainer.errors import UsageError, plural
from trainer.platforms import expand_wildcards
from trainer.run.outputs import validate_output_path
from trainer.values import Count, Probability

FORMS = {".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "json", ".ndjson": "json", ".json": "json"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="files, folders, sentences or -; and settings such as data.sheet=2024",
    )
    add("-o", "--output", type=Path, metavar="FILE.csv", help="default: standard output")
    add("--top-k", type=int, default=1, metavar="K", help="also give the next likeliest classes, K in all")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--threshold", type=float, metavar="P", help="of two classes, predict the positive one from this probability")
    add("--positive", metavar="CLASS", help="for --threshold; default: the class that says yes, or else the rarer")
    add("--json", action="store_true", help="write JSON Lines, as an output named .jsonl does")
    add("--plot", type=Path, metavar="FILE.png", help="of a series, also draw the forecast")


def run(arguments: argparse.Namespace) -> None:
    from trainer.config.types import check_value

    top_k, output = check_value("--top-k", arguments.top_k, Count), arguments.output and arguments.output.expanduser()
    inputs, settings = split_settings(expand_wildcards(arguments.inputs))
    if not inputs and sys.stdin.isatty():
        raise UsageError("Name what to predict for: files, folders or sentences, or - for standard input.")
    threshold = check_value("--threshold", arguments.threshold, Probability | None)
    form = _form(output, arguments.json)
    plot = arguments.plot and arguments.plot.expanduser()
    if plot and plot.suffix.lower() != ".png":
        raise UsageError(f"The forecast is drawn as .png. Rename {plot.name}.")
    predictor = load(arguments, settings)
    if plot:
        validate_output_path(plot, [predictor.run], inputs)

    from trainer.inference.output import write_predictions
    from trainer.inference.predict import predictions
    from trainer.tasks.task import Decoding

    inputs, decoding = inputs or ["-"], Decoding(top_k, arguments.probabilities, threshold, arguments.positive)
    figures: Any = [] if plot else None
    with predictor.output_file(output, inputs) if output else nullcontext() as file:
        tally = write_predictions(predictions(predictor, inputs, decoding, tell, figures), file, form)
    if figures:
        from trainer.report.forecast_plot import draw_forecast

        draw_forecast(plot, **figures[0].arguments)
        tell(f"Drew {plot}")
    for task in predictor.task.tasks if threshold is not None else []:
        if positive := task.positive_class(decoding):
            tell(f"The threshold of {threshold:g} is on the probability of: {positive}")
    if tally.problems:
        tell(f"Rows with something in the column 'problem': {tally.problems:,} of {tally.rows:,}.")
    if tally.left_out:
        tell(f"Columns left out, since the first input lacks them: {', '.join(sorted(tally.left_out))}.")
    if output:
        tell(f"Wrote {plural(tally.rows, 'row')} to {output}")


def _form(output: Path | None, as_json: bool) -> str:
    suffix = output.suffix.lower() if output else ".txt"
    if output and suffix not in FORMS:
        raise UsageError(f"Predictions are written as .csv, .tsv or .jsonl. Rename {output.name}.")
    if as_json and suffix in (".csv", ".tsv"):
        raise UsageError(f"--json writes JSON Lines, which is no {suffix} file. Name the output .jsonl.")
    return "json" if as_json else FORMS[suffix]
