"""`trainer.train` and `trainer.load`."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from trainer.config.compose import Composer, preserve_hydra_state
from trainer.config.config_file import extract_config_file
from trainer.config.overrides import quote
from trainer.inference.predictor import Predictor
from trainer.inference.run_status import describe_unfinished_run
from trainer.inference.trained import Trained
from trainer.platforms import in_notebook
from trainer.report.terminal import Display, Notebook, Terminal
from trainer.run.find import locate
from trainer.run.origin import Origin
from trainer.training import train as training
from trainer.training.bare_path import expand_path


def train(
    overrides: Sequence[str] = (), *, config_dir: str | Path | None = None, quiet: bool = False, trust: bool = False
) -> Trained:
    """Train one run, as the command `train` does.

    Args:
        overrides: Such as `["model=resnet", "epochs=3"]`, `["photos"]` or `["run/config.yaml", "seed=1"]`.
        config_dir: A folder of your own configs, as for `-cd`.
        quiet: Whether to print nothing.
        trust: Whether a saved config may name code that is not part of train.
    """
    config_file, arguments = extract_config_file(_listed(overrides), trust)
    overrides = expand_path(arguments)
    with _process_left_alone():
        composer = Composer([Path(config_dir)] if config_dir else [], config_file=config_file)
        config = composer.config([quote(line) for line in overrides])
        origin = Origin(overrides, composer.options, composer.code)
        display = Display() if quiet else Notebook() if in_notebook() else Terminal()
        return load(training.train(config, origin, display).path, trust=True)


def load(run: str | Path, overrides: Sequence[str] = (), *, trust: bool = False) -> Trained:
    """Open a run's or a sweep's folder, or `latest`, on the CPU.

    Args:
        run: Of a sweep, its best run is opened.
        overrides: Such as `["device=cuda", "data.encoding=big5"]`.
        trust: Whether the run may execute code that is not part of train.
    """
    with _process_left_alone(gpus=[]):
        predictor = Predictor(locate(str(run)), ["device=cpu", *_listed(overrides)], trust)
    note = describe_unfinished_run(predictor.run)
    if note:
        warnings.warn(note, stacklevel=2)
    return Trained(predictor)


@contextmanager
def _process_left_alone(gpus: list[int] | None = None) -> Iterator[None]:
    """Put back what a command is free to change: Hydra's state, the random generators and `sys.path`."""
    path = list(sys.path)
    try:
        with preserve_hydra_state(), torch.random.fork_rng(range(torch.cuda.device_count()) if gpus is None else gpus):
            yield
    finally:
        sys.path[:] = path


def _listed(overrides: Sequence[str]) -> list[str]:
    if isinstance(overrides, str | dict):
        raise TypeError('The overrides are a list, such as ["model=resnet", "epochs=3"].')
    return list(overrides)
