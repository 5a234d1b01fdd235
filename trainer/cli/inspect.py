"""Show each layer's output shape, parameters and multiply-adds."""

import argparse
import json
from typing import TYPE_CHECKING

from trainer.cli.loading import add_config_dir, add_trust, find
from trainer.run.find import names_run

if TYPE_CHECKING:
    from trainer.inference.layers import LayerTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="RUN | OVERRIDE", help="a run's folder or `latest`; or else as for train")
    add("--json", action="store_true", help="print a list, with name, type, shape, parameters and macs for each layer")
    add_config_dir(parser)
    add_trust(parser)


def run(arguments: argparse.Namespace) -> None:
    from trainer.report.layout import columns, console

    table = _of_run(arguments) if arguments.words and names_run(arguments.words[0]) else _of_overrides(arguments)
    if arguments.json:
        print(json.dumps(table.rows, ensure_ascii=False))
        return
    headings, *rows = table.cells()
    console().print(f"{table.caption}:", style="bold")
    console().print(columns(headings, rows, bold="total", names=2))


def _of_run(arguments: argparse.Namespace) -> "LayerTable":
    name, *settings = arguments.words
    folder = find(name)

    from trainer.inference.layers import LayerTable
    from trainer.inference.predictor import Predictor

    predictor = Predictor(folder, [*settings, "device=cpu"], arguments.trust)
    return LayerTable.of(predictor.model, predictor.schema)


def _of_overrides(arguments: argparse.Namespace) -> "LayerTable":
    from trainer.cli.train import create_composer
    from trainer.config.overrides import quote
    from trainer.config.settings import Settings

    composer, typed = create_composer(
        arguments.words, ["trainer", "inspect"], arguments.config_dir, trusted=arguments.trust
    )
    settings = Settings.of(composer.config([*map(quote, typed), "device=cpu"]))

    from trainer.inference.layers import LayerTable
    from trainer.training.build import build_untrained_model

    return LayerTable.of(*build_untrained_model(settings))
