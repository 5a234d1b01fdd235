"""Where trials run: in processes on this machine, or wherever Hydra's launcher sends them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from multiprocessing.synchronize import Semaphore
from pathlib import Path

from omegaconf import DictConfig

from trainer.config.compose import Composer
from trainer.config.overrides import quote_literal
from trainer.engine.memory import reduce_gc_frequency

Work = Callable[[Path], None]


class Processes:
    """A process for each slot, which keeps its data between trials. If the system kills one, one trial is lost."""

    def __init__(self, jobs: int, work: Work) -> None:
        self.jobs, self.work = jobs, work
        self.pools: dict[int, ProcessPoolExecutor] = {}
        self.context = multiprocessing.get_context("spawn")
        self.stopping = self.context.Semaphore(0)  # an Event can't be set once a process that waited for it is killed

    def submit(self, slot: int, trial: Path) -> Future:
        if slot not in self.pools:
            self.pools[slot] = ProcessPoolExecutor(1, self.context, _set_up_worker, (slot, self.jobs, self.stopping))
        return self.pools[slot].submit(self.work, trial)

    def replace(self, slot: int) -> None:
        """End a slot's process after a failure, which may have left a GPU unusable to it."""
        self.pools.pop(slot).shutdown()

    def stop(self) -> None:
        """Ask the running trials to save and stop."""
        for _ in self.pools:
            self.stopping.release()

    def close(self) -> None:
        for pool in self.pools.values():
            pool.shutdown()


def _set_up_worker(slot: int, jobs: int, stopping: Semaphore) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep hears Ctrl-C, and passes it on
    threading.Thread(target=_die_with_parent, daemon=True).start()
    threading.Thread(target=_stop_when_asked, args=[stopping], daemon=True).start()
    reduce_gc_frequency()
    if jobs > 1:
        import torch

        torch.set_num_threads(max(1, torch.get_num_threads() // jobs))
        os.environ["LOCAL_RANK"] = str(slot % max(1, torch.cuda.device_count()))


def _stop_when_asked(stopping: Semaphore) -> None:
    """Raise SIGTERM from within. On Windows, sending it from outside kills the process before it can save."""
    stopping.acquire()
    signal.raise_signal(signal.SIGTERM)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Launched(Processes):
    """Sends each trial to Hydra's launcher by itself, so that a dead job hides no other and a search needn't wait."""

    def __init__(self, jobs: int, work: Work, composer: Composer, overrides: Sequence[str], sweep: Path) -> None:
        super().__init__(jobs, work)
        own = [f"hydra.sweep.dir={quote_literal(str(sweep / 'launcher'))}", "hydra.job.chdir=false"]
        self.launcher = composer.create_launcher([*overrides, *own], partial(_job, work))

    def submit(self, slot: int, trial: Path) -> Future:
        future: Future = Future()

        def launch() -> None:
            try:
                (job,) = self.launcher.launch(
                    [[f"output={quote_literal(str(trial))}"]], initial_job_idx=int(trial.name)
                )
                future.set_result(job.return_value)
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=launch, daemon=True).start()  # Ctrl-C leaves the jobs to the cluster
        return future

    def replace(self, slot: int) -> None:
        pass


def _job(work: Work, config: DictConfig) -> None:
    work(Path(config.output))
