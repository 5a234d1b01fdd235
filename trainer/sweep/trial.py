"""One trial, as a worker process or a cluster's job runs it. All that it has to say goes into its folder."""

import time
import traceback
from functools import lru_cache
from pathlib import Path

from trainer.config.saved import saved_config
from trainer.engine.memory import keep_freed_memory
from trainer.engine.reporter import never_prune
from trainer.errors import DataError, TrainerError, WriteError, reason
from trainer.report.terminal import Display
from trainer.run.folder import Run
from trainer.run.place import is_locked
from trainer.sweep.pruning import Pruner
from trainer.training.dataset_cache import DatasetCache

ENDED = ("finished", "pruned", "failed")


@lru_cache(maxsize=1)
def _get_dataset_cache(sweep_directory: Path) -> DatasetCache:
    """Return the cache that this process's trials of one sweep share."""
    return DatasetCache()


def run_trial(path: Path, prune: bool, trusted: bool) -> None:
    """Train the run in a folder that the sweep has made. An error that other trials may share is raised."""
    from trainer.training.train import resume

    keep_freed_memory()
    run = Run(path)
    while is_locked(path):  # a cluster's job may have outlived the sweep that sent it
        time.sleep(1)
    if run.summary()["status"] in ENDED:
        return
    try:
        resume(
            run,
            saved_config(Run(path, trusted)),
            Display(),
            should_prune=Pruner(run) if prune else never_prune,
            dataset_cache=_get_dataset_cache(path.parent),
        )
    except KeyboardInterrupt:
        pass
    except (DataError, WriteError):
        raise
    except Exception as error:  # not SystemExit, by which a pre-empted job ends once it is queued again
        run.fail(reason(error))
        run.log(reason(error) if isinstance(error, TrainerError) else traceback.format_exc())
