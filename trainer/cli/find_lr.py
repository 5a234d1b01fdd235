"""Raise the learning rate step by step, plot the loss, and suggest a rate."""

import argparse
from pathlib import Path

from trainer.cli.loading import add_config_dir, add_trust
from trainer.cli.train import create_composer
from trainer.platforms import command_line
from trainer.run.place import new_folder, require_free


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", help="as for train")
    add_config_dir(parser)
    add_trust(parser)


def run(arguments: argparse.Namespace) -> None:
    from trainer.config.overrides import quote
    from trainer.config.settings import Settings
    from trainer.report.layout import fields
    from trainer.report.terminal import Terminal
    from trainer.report.text import short

    composer, arguments.overrides = create_composer(
        arguments.overrides, ["trainer", "find-lr"], arguments.config_dir, trusted=arguments.trust
    )
    settings = Settings.of(composer.config([quote(line) for line in arguments.overrides]))
    if settings.output:
        require_free(Path(settings.output))

    from trainer.engine import range_test
    from trainer.engine.distributed import DistributedContext
    from trainer.report.sweep_plots import draw_range_test
    from trainer.training.build import build_components

    parts, terminal = build_components(settings, DistributedContext()), Terminal()
    terminal.say(fields({name: text for name, text in parts.describe().items() if name != "training"}))
    loop = parts.loop
    with terminal.training(range_test.STEPS, range_test.STEPS * loop.train.example_count // len(loop.train), 0):
        curve = range_test.measure_losses(loop.learner, loop.train, terminal.step)
    rate = range_test.suggest_lr(curve)
    plot = new_folder(settings.output, f"find-lr_{settings.choices['model']}_{settings.choices['data']}") / "lr.png"
    draw_range_test(plot, curve, rate)
    kept = [line for line in arguments.overrides if line.partition("=")[0] not in ("optimizer.lr", "output")]
    command = command_line(["train", *composer.options, *kept, f"optimizer.lr={rate:g}"])
    suggestion = f"{rate:g} for {settings.choices['optimizer']} (now {loop.learner.base_lr:g})"
    terminal.conclude(fields({"suggested": suggestion, "plot": short(plot), "train": command}))
