"""Show what a model has learned, or why it answers as it does."""

import argparse
from pathlib import Path
from typing import Any

from trainer.cli.loading import add_run, load, split_settings, tell
from trainer.errors import UsageError
from trainer.platforms import expand_wildcards
from trainer.report.text import number, short
from trainer.run.outputs import validate_output_path
from trainer.run.place import new_folder

PRINTED = 8  # rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="as for predict; without any, the run's own data is used")
    add("-o", "--output", type=Path, metavar="DIR", help="default: explain or explain/inputs, in the run's folder")


def run(arguments: argparse.Namespace) -> None:
    inputs, settings = split_settings(expand_wildcards(arguments.inputs))
    predictor = load(arguments, settings)

    from trainer.inference.explain import explain
    from trainer.report.gallery import draw_figures
    from trainer.report.layout import console, fields

    folder = (
        arguments.output.expanduser()
        if arguments.output
        else predictor.run.path / "explain" / ("inputs" if inputs else "")
    )
    if folder.is_file():
        raise UsageError(f"{folder} is a file. -o names a folder for the explanations.")
    new_folder(str(folder), "")
    figures = explain(predictor, inputs, tell)
    files = [
        f"{one.name}{one.suffix}.{kind}" for one in figures for kind in ("png", "csv") if kind == "png" or one.table
    ]
    for file in files:
        validate_output_path(folder / file, [predictor.run], inputs)
    for note in draw_figures(figures, folder):
        tell(note)
    for figure in figures:
        _print_top(figure.name, figure.arguments)
    console().print(fields({"wrote": short(folder), "with": ", ".join(files)}))


def _print_top(name: str, drawn: dict[str, Any]) -> None:
    from trainer.report.layout import columns, console, filled

    if name == "importance":
        rows = [[row["column"], number(row["importance"]), number(row["spread"])] for row in drawn["table"][:PRINTED]]
        console().print(columns(["column", f"{drawn['monitor']} worse by", "spread"], rows), end="\n\n")
    elif name in ("words", "reasons"):
        for title, bars in drawn["panels"]:
            console().print(filled(title.split(), 0), style="cyan")
            strongest = sorted(bars, key=lambda bar: -abs(bar[1]))[:PRINTED]
            console().print(filled([f"{label} ({number(weight)})" for label, weight in strongest], 2))
        console().print()
