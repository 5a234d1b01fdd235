"""Continue a prompt with a run on a corpus, or translate with a run on pairs."""

import argparse
import itertools
import sys
from typing import Any

from trainer.cli.loading import add_run, load
from trainer.errors import UsageError
from trainer.report.text import print_result
from trainer.values import Count, NonNegative, Seed

BATCH = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("settings", nargs="*", help="such as device=cpu")
    add("--prompt", metavar="TEXT", help="the text to continue or translate; without it, standard input is translated")
    add("--length", type=int, default=500, metavar="N", help="tokens to add (default: 500)")
    add("--temperature", type=float, default=0.8, help="lower is safer, and 0 takes the likeliest token (default: 0.8)")
    add("--top-k", type=int, metavar="K", help="draw from the K likeliest tokens only")
    add("--seed", type=int, default=0, help="another seed gives another text")
    add("--beam", type=int, help="translations kept in the running; 1 is greedy (default: the run's model.beam)")


def run(arguments: argparse.Namespace) -> None:
    from trainer.config.types import check_value

    kinds = {"length": Count, "temperature": NonNegative, "top_k": Count | None, "seed": Seed, "beam": Count | None}
    for name, wanted in kinds.items():
        check_value(f"--{name.replace('_', '-')}", getattr(arguments, name), wanted)
    predictor = load(arguments, arguments.settings)

    task: Any = predictor.task.tasks[0]
    if task.continues_text:
        sampling = arguments.length, arguments.temperature, arguments.top_k, arguments.seed
        print_result(task.continue_text(predictor.model, arguments.prompt or "", *sampling))
    elif task.translates_text:
        prompt = arguments.prompt
        lines = iter(sys.stdin if prompt is None else prompt.splitlines())
        while batch := list(itertools.islice(lines, 1 if prompt is None and sys.stdin.isatty() else BATCH)):
            print_result("\n".join(task.translate(predictor.model, batch, arguments.beam)))
    else:
        raise UsageError(f"{arguments.run} was not trained on data=corpus or data=pairs, so it writes no text.")
