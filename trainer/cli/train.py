"""`train`. It has its own parser for Hydra's flags, since Hydra's crashes on Python 3.14 and minds their order."""

import argparse
import sys
import textwrap
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainer import __version__
from trainer.cli.exits import as_command
from trainer.config.catalog import GROUPS, list_option_names
from trainer.errors import UsageError, did_you_mean
from trainer.platforms import command_arguments, command_line
from trainer.report.text import printable
from trainer.values import Search

if TYPE_CHECKING:
    from trainer.config.compose import Composer

EXAMPLES = """\
examples:
  train                          LeNet on the built-in sample, no download
  train photos                   your own images, with a folder for each class
  train houses.csv data.target=price
  train model=resnet data=cifar10 time_limit=5m
  train model=vgg optimizer=sgd optimizer.lr=0.05 scheduler=step epochs=5
  train -m model=lenet,mlp optimizer.lr=1e-3,1e-2 seed=0,1,2
  train -m search=tpe "optimizer.lr=tag(log,interval(1e-4,1e-1))"
  train model=mlp --cfg job      every setting of a run, without running it
  train outputs/my_run/config.yaml seed=1     a saved or printed config again

settings: epochs, time_limit, batch_size, seed, device, precision, compile,
graph, accumulate, clip, penalty.l1, penalty.l2, figures, histograms, output,
and those of each group, such as optimizer.lr and data.limit.

`trainer --help` lists what can be done with a run."""


def make_parser() -> argparse.ArgumentParser:
    lines = (f"  {group:<16}{', '.join(list_option_names(group))}" for group in GROUPS)
    groups = "\n".join(textwrap.fill(line, 79, subsequent_indent=" " * 18) for line in lines)
    parser = argparse.ArgumentParser(
        prog="train",
        usage="train [-m] [-cd DIR] [PATH] [group=option ...] [key=value ...]",
        description=f"Train a model, and log its curves to TensorBoard.\n\ngroups:\n{groups}",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("overrides", nargs="*", help="group=option, key=value, your own data, or a saved config")
    add("--version", action="version", version=f"trainer-cli {__version__}")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("-r", "--run", action="store_true", help=argparse.SUPPRESS)
    mode("-m", "--multirun", action="store_true", help="sweep over values, as in optimizer.lr=0.01,0.03")
    mode("-c", "--cfg", nargs="?", const="job", choices=["job", "hydra", "all"], help="show the config and stop")
    mode("-i", "--info", nargs="?", const="all", metavar="TOPIC", help="show Hydra's defaults, plugins or searchpath")
    mode("-sc", "--shell-completion", action="store_true", help='tab completion: eval "$(train -sc install=bash)"')
    mode("--hydra-help", action="store_true", help="show Hydra's own help")
    add("--trust", action="store_true", help="let a saved config run code that is not part of train")
    add("--resolve", action="store_true", help="with --cfg hydra or all, resolve interpolations")
    add("-p", "--package", metavar="GROUP", help="with --cfg, show one group")
    add("-cd", "--config-dir", "-cp", "--config-path", **FOLDERS)
    add("-cn", "--config-name", default="train", metavar="NAME", help="a primary config of your own")
    return parser


FOLDERS: dict = {
    "action": "append",
    "default": [],
    "type": Path,
    "metavar": "DIR",
    "help": "a folder of your own configs, which win over the built-in ones",
}


def main() -> None:
    since = time.monotonic()
    with as_command():
        parser = make_parser()
        arguments, unknown = parser.parse_known_intermixed_args(command_arguments())
        if unknown:
            raise UsageError(_unknown_flag(unknown[0], parser))

        if arguments.shell_completion:
            from trainer.config.compose import Composer

            composer = Composer(arguments.config_dir, arguments.config_name)
        else:
            composer, arguments.overrides = create_composer(
                arguments.overrides,
                ["train", "-m"] if arguments.multirun else ["train"],
                arguments.config_dir,
                arguments.config_name,
                arguments.trust,
            )
        if arguments.cfg == "job":
            _print_job_config(composer, arguments.overrides, arguments.package)
        elif arguments.cfg or arguments.info or arguments.shell_completion or arguments.hydra_help:
            _run_hydra_flag(composer, arguments, parser)
        else:
            _train(composer, arguments.overrides, arguments.multirun, since)


def create_composer(
    arguments: list[str], command: list[str], directories: list[Path], name: str = "train", trusted: bool = False
) -> tuple["Composer", list[str]]:
    """Return the composer and the overrides for a command, and print what a path among its arguments stands for.

    Args:
        arguments: Overrides, and at most one path of data or of a config.
        command: The program and its flags, such as `["train", "-m"]`.
        directories: The user's config directories.
        name: The primary config.
        trusted: Whether a config file may name code that is not part of train.
    """
    from trainer.config.compose import SECTION_GROUPS, Composer
    from trainer.config.config_file import extract_config_file
    from trainer.config.overrides import get_override_key
    from trainer.training.bare_path import expand_path

    config_file, arguments = extract_config_file(arguments, trusted)
    composer = Composer(directories, name, config_file)
    overrides = expand_path(arguments, sweep="-m" in command)
    if overrides != arguments:
        _print_note("command", command_line([*command, *composer.options, *overrides]))
    sections = [f"{key}.*" for key in map(get_override_key, overrides) if key in SECTION_GROUPS]
    if config_file and sections:
        file_name = Path(config_file.path).name
        _print_note("config", f"{', '.join(sections)} from the chosen option; every other setting from {file_name}")
    return composer, overrides


def _print_note(label: str, text: str) -> None:
    print(f"{label:<10}{printable(text)}", file=sys.stderr)


def _unknown_flag(flag: str, parser: argparse.ArgumentParser) -> str:
    name = flag.partition("=")[0]
    hint = did_you_mean(name, parser._option_string_actions)
    return f"There is no flag {name}.{hint} Settings take no dashes: write epochs=5 or optimizer.lr=0.01."


def _print_job_config(composer: "Composer", arguments: list[str], package: str | None) -> None:
    """Print the config as a run would save it, or only the dotted key `package`."""
    from trainer.config.overrides import quote
    from trainer.run.migrations import FORMAT
    from trainer.run.yaml_format import to_yaml

    config = composer.preview_config([quote(argument) for argument in arguments])
    if package in (None, "_global_"):
        print(to_yaml({"format": FORMAT} | config), end="", flush=True)
        return
    node: Any = {"search": asdict(Search())} | config
    for key in str(package).split("."):
        if not isinstance(node, dict) or key not in node:
            raise UsageError(f"--package {package} is not in the config.{did_you_mean(package, config)}")
        node = node[key]
    print(f"# @package {package}\n{to_yaml(node)}" if isinstance(node, dict) else f"{node}\n", end="", flush=True)


def _run_hydra_flag(composer: "Composer", arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    from trainer.config.overrides import quote

    if composer.config_file:
        raise UsageError(f"Hydra does not compose {composer.config_file.path}. Use --cfg job to show its settings.")
    application = composer.application
    overrides = [quote(argument) for argument in arguments.overrides]
    with composer.translate_errors(overrides):
        if arguments.cfg:
            application.print_config(overrides, arguments.cfg, arguments.package, arguments.resolve)
        elif arguments.info:
            topics = "all", "config", "defaults", "defaults-tree", "plugins", "searchpath"
            if arguments.info not in topics:
                raise UsageError(f"--info takes one of: {', '.join(topics)}.")
            application.print_info(arguments.info, overrides)
        elif arguments.shell_completion:
            application.run_shell_completion(overrides, parser)
        else:
            application.print_help(parser, arguments)
    sys.stdout.flush()


def _train(composer: "Composer", typed: list[str], multirun: bool, since: float) -> None:
    from trainer.config.overrides import quote
    from trainer.run.origin import Origin, launch_id
    from trainer.run.place import require_free
    from trainer.sweep.space import read_space

    if sweep := read_space(composer, typed, multirun):
        from trainer.sweep.driver import start_sweep

        start_sweep(composer, *sweep)
        return
    config = composer.config([quote(line) for line in typed])
    if config["output"] and not launch_id():  # torchrun may be restarting the run that is there
        require_free(Path(config["output"]))

    from trainer.report.terminal import Terminal
    from trainer.training.train import train

    train(config, Origin(typed, composer.options, composer.code, since), Terminal())
