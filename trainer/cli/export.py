"""Write a run's model as an ONNX file."""

import argparse
from pathlib import Path

from trainer.cli.loading import add_run, load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("settings", nargs="*", help="with --int8, data.path=... if the run's data has moved")
    add("-o", "--output", type=Path, metavar="FILE.onnx", required=True)
    add("--int8", action="store_true", help="quantise it, and compare size, speed and score before and after")


def run(arguments: argparse.Namespace) -> None:
    predictor = load(arguments, [*arguments.settings, "device=cpu"])

    from trainer.inference.export import export
    from trainer.report.layout import columns, console, fields
    from trainer.report.text import number

    exported, out = export(predictor, arguments.output.expanduser(), arguments.int8), console()
    out.print(fields({"wrote": str(arguments.output)} | exported.described))
    if versions := exported.versions:
        metric = predictor.run.summary()["monitor"]
        rows = [
            ["bytes", *(f"{one.size:,}" for one in versions.values())],
            ["examples a second", *(f"{one.speed:,.0f}" for one in versions.values())],
            [f"test {metric}", *(number(one.scores[metric]) for one in versions.values())],
        ]
        out.print()
        out.print(columns(["", *versions], rows))
