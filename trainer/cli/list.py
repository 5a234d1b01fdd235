"""List the models, data, optimizers and schedules, and which model takes which data."""

import argparse
from pathlib import Path

from trainer.cli.loading import add_config_dir
from trainer.config.catalog import GROUPS, Option, list_options
from trainer.config.signature import make_importable
from trainer.errors import UsageError, suggest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("group", nargs="?", help="only this group")
    add_config_dir(parser)


def run(arguments: argparse.Namespace) -> None:
    from rich.text import Text

    from trainer.report.layout import console

    if arguments.group not in (None, *GROUPS):
        raise UsageError(f"There is no group '{arguments.group}'. {suggest(arguments.group, GROUPS)}")
    make_importable([str(folder.absolute()) for folder in (*arguments.config_dir, Path())])
    out = console()
    for group in [arguments.group] if arguments.group else GROUPS:
        if found := list_options(group, arguments.config_dir):
            out.print(f"{group}=", style="bold")
            for option in found:
                out.print(
                    Text.assemble((f"  {option.name:<15} ", "cyan"), option.description, (_pairing(option), "dim"))
                )


def _pairing(option: Option) -> str:
    signature = option.signature
    if signature.takes:
        return f" (takes {', '.join(signature.takes)})"
    return f" ({signature.gives})" if signature.gives else ""
