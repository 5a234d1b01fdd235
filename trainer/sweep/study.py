"""Random and TPE search. Optuna's study holds the trials that have ended, and proposes the next point."""

import math
import random
from collections.abc import Mapping

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import FrozenTrial, TrialState, create_trial

from trainer.metrics import higher_is_better
from trainer.report.ranking import Entry
from trainer.run.files import writing
from trainer.sweep.folder import Sweep
from trainer.sweep.space import Axis, Point

RANDOM_AT_FIRST = 8
STATES = {"finished": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Study:
    """Proposes points from the seed, the trial's number and the results so far, so a resume changes nothing."""

    def __init__(self, sweep: Sweep) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.sweep, self.file = sweep, sweep.path / "study.journal"
        self.distributions = {axis.key: _distribution(axis) for axis in sweep.space.axes}
        self.study: optuna.Study | None = None

    def record(self, entries: Mapping[int, Entry]) -> None:
        """Add the trials that have ended. The study begins with the first score, which tells its direction."""
        ended = {number: entry for number, entry in entries.items() if entry.status in STATES}
        monitors = [entry.summary["monitor"] for entry in ended.values() if entry.score is not None]
        with writing(self.file):
            if self.study is None and monitors:
                for stale in (self.file, self.file.with_suffix(".journal.lock")):  # a kill may have cut them short
                    stale.unlink(missing_ok=True)
                lock = JournalFileOpenLock(str(self.file))  # the usual one is a link, which Windows may not allow
                self.study = optuna.create_study(
                    storage=JournalStorage(JournalFileBackend(str(self.file), lock)),
                    study_name="sweep",
                    direction="maximize" if higher_is_better(monitors[0]) else "minimize",
                )
            if self.study is not None:
                known = {trial.user_attrs["run"] for trial in self.study.get_trials(deepcopy=False)}
                self.study.add_trials(self._trial(number, ended[number]) for number in sorted(ended.keys() - known))

    def propose(self) -> Point | None:
        """Return a point that hasn't been tried, if one can be found."""
        search, space, tried = self.sweep.search, self.sweep.space, self.sweep.points
        seeds = random.Random(f"{search.seed} {len(tried)}")
        for attempt in range(200):
            seed = seeds.getrandbits(32)
            if search.method == "tpe" and attempt < 5 and self.study is not None:
                scratch = self._informed(self.study, seed)
            else:
                scratch = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
            params = scratch.ask(self.distributions).params
            if (point := space.trimmed({axis.key: _spell(axis, params[axis.key]) for axis in space.axes})) not in tried:
                return point
        return next((point for point in space.grid() if point not in tried), None) if space.size < math.inf else None

    def _informed(self, study: optuna.Study, seed: int) -> optuna.Study:
        """Return a copy to ask, in which failures count as pruned: TPE ignores them, and would keep trying them."""
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_AT_FIRST)
        scratch = optuna.create_study(sampler=sampler, direction=study.direction)
        for trial in study.get_trials():
            trial.state = TrialState.PRUNED if trial.state == TrialState.FAIL else trial.state
            scratch.add_trial(trial)
        return scratch

    def _trial(self, number: int, entry: Entry) -> FrozenTrial:
        point, score = self.sweep.points[number], None if entry.status == "failed" else entry.score
        return create_trial(
            state=TrialState.FAIL if score is None else STATES[entry.status],
            value=score,
            intermediate_values={} if score is None else {entry.summary["epochs"]: score},
            params={axis.key: _unspell(axis, point[axis.key]) for axis in self.sweep.space.axes if axis.key in point},
            distributions={key: self.distributions[key] for key in point},
            user_attrs={"run": number},
        )


def _distribution(axis: Axis) -> BaseDistribution:
    if not axis.ordered:
        return CategoricalDistribution(list(dict.fromkeys(axis.values)))
    low, high = min(map(float, axis.values)), max(map(float, axis.values))
    if axis.interval and axis.whole:
        return IntDistribution(int(low), int(high), log=axis.log)
    return FloatDistribution(low, high, log=axis.log and low > 0)


def _spell(axis: Axis, value: float | str) -> str:
    """Return a proposal as an override's value: a range's nearest member, or four digits of an interval."""
    if isinstance(value, str | int):
        return str(value)
    if not axis.interval:
        return min(axis.values, key=lambda member: abs(float(member) - value))
    low, high = map(float, axis.values)
    digits = 4 + max(0, int(math.log10(max(abs(low), abs(high)) / (high - low))))
    return repr(min(max(float(f"{value:.{digits}g}"), low), high))


def _unspell(axis: Axis, text: str) -> float | str:
    return text if not axis.ordered else int(text) if axis.interval and axis.whole else float(text)
