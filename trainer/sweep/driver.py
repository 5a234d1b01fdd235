"""Runs a sweep: hands out trials, takes in their results, and says what won."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import asdict
from functools import partial
from pathlib import Path

from trainer.config.check import require_validation
from trainer.config.compose import Composer
from trainer.config.overrides import unquote_override
from trainer.config.saved import parse_saved_overrides, saved_config
from trainer.config.settings import Config
from trainer.config.signature import make_importable
from trainer.config.trust import can_run_code, foreign_targets, require_trust
from trainer.config.types import check_value
from trainer.engine.signals import Signals
from trainer.errors import DataError, Interrupted, RunError, UsageError, WriteError, reason
from trainer.report.ranking import Entry
from trainer.report.text import run_argument
from trainer.run.folder import Run
from trainer.run.origin import Origin
from trainer.run.place import claimed, locked, new_folder
from trainer.sweep.folder import Sweep
from trainer.sweep.jobs import automatic_jobs
from trainer.sweep.space import Point, Space
from trainer.sweep.trial import ENDED, run_trial
from trainer.sweep.view import View
from trainer.sweep.workers import Launched, Processes
from trainer.values import Search

SWEEP_KEYS = re.compile(r"[+~]*(search|output|hydra)\b")
MOST_LAUNCHES = 64


def start_sweep(composer: Composer, space: Space, search: Search) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise UsageError("A sweep doesn't run under torchrun. Use search.jobs=N to run N trials at once.")
    overrides = space.overrides(space.first)
    config, launcher = composer.config(overrides), composer.has_launcher(overrides)
    _check_validation(config, search)
    with claimed(config["output"], f"sweep_{config['choices']['data']}") as path:
        directories = list(map(str, composer.directories))
        sweep = Sweep(path, space, search, str(Path.cwd()), directories, composer.name, launcher)
        sweep.config_file = composer.config_file
        sweep.save()
        try:
            Driver(sweep, composer, trusted=True).run()
        except DataError:
            sweep.discard_if_unbegun()
            raise


def _check_validation(config: Config, search: Search) -> None:
    if search.method != "grid" or search.prune:
        setting = "search.prune=true" if search.method == "grid" else f"search={search.method}"
        require_validation(config, f"{setting} compares trials on validation data")


def resume_sweep(path: Path, typed: Sequence[str], trusted: bool) -> None:
    with locked(path):
        sweep = Sweep.load(path)
        if not trusted and _needs_trust(sweep):
            raise UsageError(
                "This sweep uses its own configs, a launcher or ${...}, any of which can run code. If the sweep is "
                "yours, or you trust whoever made it, add --trust."
            )
        sweep.search = _apply_search_overrides(sweep.search, typed)
        sweep.require_same_data()
        if sweep.config_file:
            require_trust(sweep.config_file.content, trusted)
        composer = Composer(list(map(Path, sweep.folders)), sweep.name, sweep.config_file)
        if Path(sweep.home).is_dir():
            os.chdir(sweep.home)  # for its paths; code is imported from there only with trust
        if trusted:
            composer.code = [*sweep.folders, sweep.home, *(sweep.config_file.code if sweep.config_file else [])]
            make_importable(composer.code)
        driver = Driver(sweep, composer, trusted)
        driver.configure(sweep.space.first)
        sweep.save()
        driver.retry()
        driver.run()


def _needs_trust(sweep: Sweep) -> bool:
    words = [*sweep.space.fixed, *(f"{axis.key}={value}" for axis in sweep.space.axes for value in axis.values)]
    words += [f"{key}={value}" for point in sweep.points for key, value in point.items()]
    return bool(sweep.folders) or sweep.name != "train" or sweep.launcher or any(map(can_run_code, words))


def _apply_search_overrides(search: Search, overrides: Sequence[str]) -> Search:
    keys = ["search.jobs", "search.prune"]
    if search.method != "grid":
        keys.append("search.trials")

    def describe_rejection(key: str) -> str:
        return f"{key} can't change in a resumed sweep, whose trials must compare. These can: {', '.join(keys)}."

    values = asdict(search)
    for _, key, value in parse_saved_overrides(overrides, keys, describe_rejection):
        values[key.removeprefix("search.")] = value
    return Search(**check_value("search", values, Search))


class Driver:
    """Runs a sweep's remaining trials, and records how each ends."""

    def __init__(self, sweep: Sweep, composer: Composer, trusted: bool) -> None:
        self.sweep, self.composer, self.trusted = sweep, composer, trusted
        begun = [number for number in range(len(sweep.points)) if sweep.trial(number).exists]
        self.entries = {number: Entry.read(sweep.trial(number)) for number in begun}
        for number in begun:
            saved_config(Run(sweep.trial(number).path, trusted))
        self.running: dict[Future, tuple[int, int]] = {}  # the slot and the trial's number
        self.study = None
        if sweep.search.method != "grid":
            from trainer.sweep.study import Study

            self.study = Study(sweep)

    def run(self) -> None:
        workers, waiting = self._workers(), self._waiting()
        with Signals() as signals, View(self.sweep) as view:
            try:
                while not signals.received:
                    free = sorted(set(range(workers.jobs)) - {slot for slot, _ in self.running.values()})
                    for slot, number in zip(free, waiting, strict=False):
                        if slot not in workers.pools:  # a new worker reads the files again
                            self.sweep.require_same_data()
                        self.running[workers.submit(slot, self.sweep.trial(number).path)] = slot, number
                    if not self.running:
                        break
                    for future in wait(self.running, timeout=0.25, return_when=FIRST_COMPLETED).done:
                        if not signals.received:
                            self._collect(future, workers, view)
                    view.refresh(self.entries, [number for _, number in self.running.values()])
            finally:
                if self.running:
                    workers.stop()
                workers.close()
        self._conclude(view, signals.received)

    def retry(self) -> None:
        """Make the trials that failed through the machine wait again."""
        for number, entry in self.entries.items():
            if entry.summary.get("retry"):
                kept = {key: value for key, value in entry.summary.items() if key not in ("error", "retry")}
                entry.run.write_summary(kept | {"status": "interrupted"})
                self.entries[number] = Entry.read(entry.run)

    def configure(self, point: Point) -> Config:
        config = self.composer.config(self.sweep.get_trial_overrides(point, self.composer))
        require_trust(config, self.trusted)
        _check_validation(config, self.sweep.search)
        return config

    def _workers(self) -> Processes:
        sweep, search = self.sweep, self.sweep.search
        jobs = None if search.jobs == "auto" else search.jobs
        work = partial(run_trial, prune=search.prune, trusted=self.trusted)
        if not sweep.launcher:
            left = sweep.planned - sum(entry.status in ENDED for entry in self.entries.values())
            return Processes(jobs or automatic_jobs(search, self._some_configs(), left), work)
        overrides = sweep.space.overrides(sweep.space.first)
        jobs = jobs or (MOST_LAUNCHES if search.method == "grid" else 4)
        return Launched(jobs, work, self.composer, overrides, sweep.path)

    def _some_configs(self) -> list[Config]:
        """Return the first trial's config, and one for each other model, data, device or time limit."""
        space, keys = self.sweep.space, ("model", "experiment", "data.path", "device", "time_limit")
        others = [{axis.key: value} for axis in space.axes if axis.key in keys for value in axis.values[1:10]]
        return [self.configure(space.first | other) for other in [{}, *others]]

    def _waiting(self) -> Iterator[int]:
        """Yield the trials to run, each with its folder made. A search's next point is chosen as late as can be."""
        sweep = self.sweep
        grid = itertools.islice(sweep.space.grid(), len(sweep.points), None)
        for number in range(max(sweep.planned, len(sweep.points))):
            if number == len(sweep.points):
                if self.study:
                    self.study.record(self.entries)
                if (point := self.study.propose() if self.study else next(grid)) is None:
                    return
                sweep.points.append(point)
                sweep.save()
            if number not in self.entries:
                self._create(number)
            if self.entries[number].status not in ENDED:
                yield number

    def _create(self, number: int) -> None:
        run, point, space = self.sweep.trial(number), self.sweep.points[number], self.sweep.space
        overrides = self.sweep.get_trial_overrides(point, self.composer)
        alone = [unquote_override(line) for line in overrides if not SWEEP_KEYS.match(line)]
        origin = Origin(alone, self.composer.options, self.composer.code).record()
        new_folder(str(run.path), "")
        try:
            config = self.configure(point)
            run.create(config | {"output": str(run.path), "figures": config["figures"] is True}, origin)
        except UsageError as error:  # values that are each valid, but not together
            run.create(self.configure(space.first), origin)
            run.fail(f"{self.sweep.label(number)}: {error}")
        self.entries[number] = Entry.read(run)
        self.sweep.watch(run.data_paths())
        self.sweep.save()

    def _collect(self, future: Future, workers: Processes, view: View) -> None:
        slot, number = self.running.pop(future)
        run = self.sweep.trial(number)
        if isinstance(error := future.exception(), DataError) and not self.sweep.space.varies_data:
            raise error
        if isinstance(error, WriteError):  # every later trial would fail alike
            raise WriteError(f"{error} Once that is mended, go on with: trainer resume {self._argument()}")
        if error and run.summary()["status"] not in ENDED:
            killed = "Its process was killed, most likely for lack of memory. Lower batch_size or search.jobs."
            run.fail(killed if isinstance(error, BrokenExecutor) else reason(error), retry=True)
        self.entries[number] = entry = Entry.read(run)
        view.ended(number, entry)
        identities = {other.summary["data"] for other in self.entries.values() if "data" in other.summary}
        if len(identities) > 1 and not self.sweep.space.varies_data:  # a public set, or a sweep of format 1
            raise UsageError("The data has changed since this sweep began, so its trials don't compare.")
        if error or "cuda" in entry.summary.get("error", "").lower():
            workers.replace(slot)

    def _argument(self) -> str:
        foreign = _needs_trust(self.sweep) or any(foreign_targets(e.run.config()) for e in self.entries.values())
        return run_argument(self.sweep.path, foreign)

    def _conclude(self, view: View, signum: int) -> None:
        self.entries |= {number: Entry.read(self.sweep.trial(number)) for _, number in self.running.values()}
        if self.study:
            self.study.record(self.entries)
        statuses = [entry.status for entry in self.entries.values()]
        view.conclude(self.entries, self._argument(), bool(signum) or any(status not in ENDED for status in statuses))
        if signum:
            raise Interrupted(signum)
        if "finished" not in statuses:
            raise RunError("No trial finished.")
