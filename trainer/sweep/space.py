"""What a sweep varies, read from Hydra's sweep syntax."""

import itertools
import math
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep

from trainer.config.compose import Composer
from trainer.config.overrides import parse, quote
from trainer.errors import UsageError
from trainer.values import Search

MOST_TRIALS = 10_000

Point = dict[str, str]  # each axis's value, as it stands in an override


@dataclass(frozen=True)
class Axis:
    """One swept key: its `values`, or the two ends of an interval."""

    key: str
    values: list[str]
    interval: bool = False
    log: bool = False
    whole: bool = False
    ordered: bool = False


@dataclass(frozen=True)
class Space:
    """The overrides that all trials share, and the axes on which they differ.

    Attributes:
        lacking: For choices of swept options, such as optimizer=adam, the typed keys that only other choices have.
    """

    fixed: list[str]
    axes: list[Axis]
    lacking: list[tuple[Point, list[str]]] = field(default_factory=list)

    def overrides(self, point: Point) -> list[str]:
        lacked = self._lacked(point)
        lines = [*self.fixed, *(f"{key}={value}" for key, value in point.items())]
        return [line for line in lines if line.partition("=")[0] not in lacked]

    def trimmed(self, point: Point) -> Point:
        """Return a point without the keys that its options don't have."""
        lacked = self._lacked(point)
        return {key: value for key, value in point.items() if key not in lacked}

    def _lacked(self, point: Point) -> list[str]:
        return next((keys for choice, keys in self.lacking if choice.items() <= point.items()), [])

    @property
    def size(self) -> float:
        def count(without: Container[str]) -> float:
            return math.prod(
                math.inf if one.interval else len(one.values) for one in self.axes if one.key not in without
            )

        return sum(count({*choice, *keys}) for choice, keys in self.lacking) if self.lacking else count(())

    @property
    def varies_data(self) -> bool:
        """Whether two trials may read different examples."""
        keys = [axis.key.lstrip("+") for axis in self.axes]
        return any(re.match(r"data(?!\.(fold$|augment))|experiment|loss$", key) for key in keys)

    def grid(self) -> Iterator[Point]:
        """Yield every point. One that lacks a key comes once, where that key would have its first value."""
        for point in _product(self.axes):
            trimmed = self.trimmed(point)
            if all(point[axis.key] == axis.values[0] for axis in self.axes if axis.key not in trimmed):
                yield trimmed

    def around(self, key: str) -> Point:
        """Return a first point whose options have that key."""
        choice = next((choice for choice, keys in self.lacking if key not in keys), {})
        return {axis.key: axis.values[0] for axis in self.axes} | choice

    @property
    def first(self) -> Point:
        return next(self.grid())

    def samples(self) -> Iterator[Point]:
        """Yield points that hold every listed value and both ends of every range."""
        for axis in self.axes:
            for value in (axis.values[0], axis.values[-1]) if axis.ordered else axis.values:
                yield self.around(axis.key) | {axis.key: value}


def read_space(composer: Composer, typed: Sequence[str], multirun: bool) -> tuple[Space, Search] | None:
    """Return the sweep that a command asks for, with its points checked; or None, if it asks for one run."""
    space = _extend(Space([], []), [quote(line, multirun) for line in typed], composer)
    search, always = composer.get_search(space.overrides(space.first))
    taken = {line.partition("=")[0].lstrip("+~") for line in typed}
    written = [quote(f"{key}={value}", True) for key, value in search.space.items() if key.lstrip("+") not in taken]
    if not (multirun or always or written or (space.axes and search.method != "grid")):
        if any(key.partition(".")[0] == "search" for key in taken):
            raise UsageError('search is for sweeps. Add -m and what to vary: "optimizer.lr=interval(0.01,0.1)".')
        return None
    space = _extend(space, written, composer)
    if any(axis.key.partition(".")[0].partition("/")[0] in ("search", "hydra", "output") for axis in space.axes):
        raise UsageError("search, hydra and output belong to the whole sweep, and can't be swept.")
    if search.method == "grid":
        if wide := [axis.key for axis in space.axes if axis.interval]:
            raise UsageError(f"A grid can't cover an interval. List {wide[0]}'s values, or add search=tpe.")
        if space.size > MOST_TRIALS:
            raise UsageError(f"This grid has {space.size:,} trials, and the limit is {MOST_TRIALS:,}. Use search=tpe.")
    elif any(axis.key in ("data", "data.target", "early_stopping.monitor") for axis in space.axes):
        raise UsageError("A search compares one score on one data set. Sweep data or the monitored metric in a grid.")
    elif not space.axes:
        composer.config(space.fixed)  # a misspelled function is the likelier mistake
        raise UsageError(f'search={search.method} has nothing to vary. Add "optimizer.lr=tag(log,interval(1e-4,0.1))".')
    for point in space.grid() if search.method == "grid" and space.size <= 200 else space.samples():
        composer.config(space.overrides(point))
    return _with_whole_numbers(space, composer), search


def _extend(space: Space, lines: Sequence[str], composer: Composer) -> Space:
    fixed, axes = list(space.fixed), {axis.key: axis for axis in space.axes}
    for line in lines:
        override = parse(line)
        if override.is_sweep_override():
            composer.application.bind_override(override)
            axes[override.get_key_element()] = _axis(override)
        else:
            axes.pop(override.get_key_element(), None)  # the last word on a key counts
            fixed.append(line)
    return Space(fixed, list(axes.values()), _lacking(fixed, list(axes.values()), composer))


def _lacking(fixed: list[str], axes: list[Axis], composer: Composer) -> list[tuple[Point, list[str]]]:
    """Find the keys that only some swept options have. One that none has stays, to be refused as a typo."""
    groups = [axis for axis in axes if composer.selects_group(parse(f"{axis.key}={axis.values[0]}"))]
    chosen = [line for line in fixed if composer.selects_group(parse(line))]
    typed = [line.partition("=")[0] for line in fixed if line not in chosen] + [a.key for a in axes if a not in groups]
    if not groups or not (keys := [key for key in typed if key[0] not in "+~"]):
        return []
    lacking = [
        (choice, composer.find_missing_keys(Space(chosen, []).overrides(choice), keys)) for choice in _product(groups)
    ]
    unknown = set(keys).intersection(*(lacked for _, lacked in lacking))
    lacking = [(choice, [key for key in lacked if key not in unknown]) for choice, lacked in lacking]
    return lacking if any(lacked for _, lacked in lacking) else []


def _product(axes: list[Axis]) -> Iterator[Point]:
    for values in itertools.product(*(axis.values for axis in axes)):
        yield {axis.key: value for axis, value in zip(axes, values, strict=True)}


def _axis(override: Override) -> Axis:
    key = override.get_key_element()
    sweep: Any = override.value()
    log = "log" in getattr(sweep, "tags", ())
    if isinstance(sweep, IntervalSweep):
        low, high = sweep.start or 0, sweep.end or 0
        if low >= high or (log and low <= 0):
            raise UsageError(f"{key}: an interval goes from low to high, and on a log scale starts above 0.")
        return Axis(key, [str(low), str(high)], interval=True, log=log, ordered=True)
    values = list(itertools.islice(override.sweep_string_iterator(), MOST_TRIALS + 1))
    if not 0 < len(values) <= MOST_TRIALS:
        raise UsageError(f"{override.input_line} must give from 1 to {MOST_TRIALS:,} values.")
    spelled = [quote(f"{key}={value}").partition("=")[2] for value in values]  # a name may be a number
    return Axis(key, spelled, log=log, ordered=isinstance(sweep, RangeSweep))


def _with_whole_numbers(space: Space, composer: Composer) -> Space:
    """Mark the intervals of settings that take only whole numbers, such as batch_size."""

    def is_whole(axis: Axis) -> bool:
        if not axis.interval:
            return False
        middle = sum(map(float, axis.values)) / 2
        try:
            composer.config(
                space.overrides(space.around(axis.key) | {axis.key: str(middle + 1e-3 * (middle % 1 == 0))})
            )
        except UsageError:
            return True
        return False

    return replace(space, axes=[replace(axis, whole=is_whole(axis)) for axis in space.axes])
