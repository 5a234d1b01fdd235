"""`trainer VERB`. Each verb is a module with `add_arguments` and `run`, which imports what is heavy only when run."""

import argparse
import importlib

from trainer import __version__
from trainer.cli.exits import as_command
from trainer.errors import UsageError, suggest
from trainer.platforms import command_arguments

VERBS = (
    *("list", "inspect", "board", "compare", "resume", "evaluate", "explain", "report"),
    *("predict", "generate", "export", "find-lr", "doctor"),
)


def main() -> None:
    with as_command():
        modules = {verb: importlib.import_module(f"trainer.cli.{verb.replace('-', '_')}") for verb in VERBS}
        parser = argparse.ArgumentParser(
            prog="trainer",
            usage="trainer VERB ...",
            description="Work with what `train` left behind.\n\nverbs:\n"
            + "".join(f"  {verb:<10}{module.__doc__}\n" for verb, module in modules.items()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.add_argument("--version", action="version", version=f"trainer-cli {__version__}")
        verb, *rest = command_arguments() or ["--help"]
        if verb.startswith("-"):
            parser.parse_args([verb])
        if verb not in modules:
            raise UsageError(f"There is no verb '{verb}'. {suggest(verb, VERBS)}")
        parser = argparse.ArgumentParser(prog=f"trainer {verb}", description=modules[verb].__doc__)
        modules[verb].add_arguments(parser)
        modules[verb].run(parser.parse_intermixed_args(rest))
