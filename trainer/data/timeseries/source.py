"""`data=series`: forecast the next `horizon` rows of each series from the `window` before them."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from trainer.data.io.raw_table import RawTable
from trainer.data.io.table import read_entire_table
from trainer.data.membership import SplitMembership
from trainer.data.reading import Purpose, Reading
from trainer.data.source import STDIN, Source, name_of
from trainer.data.splits import Rows
from trainer.data.storage import Split, Windows, checksum
from trainer.data.tabular.apply import adapt_table_spec, mask_missing_values
from trainer.data.tabular.base_source import get_missing_values, get_total_rows, hash_rows, to_list
from trainer.data.tabular.spec import TableSpec
from trainer.data.tabular.totals import TOTAL_PROBLEM
from trainer.data.timeseries.backtest import (
    TEST,
    TRAIN,
    VAL,
    find_informative_origins,
    has_target,
    require_files_in_order,
    select_windows,
    split_by_time,
)
from trainer.data.timeseries.calendar import Calendar
from trainer.data.timeseries.frequencies import adapt_calendars, fit_calendars, get_calendars
from trainer.data.timeseries.future import build_forecast_steps
from trainer.data.timeseries.future_rows import join_future_rows
from trainer.data.timeseries.grid import align_series
from trainer.data.timeseries.header import describe_series
from trainer.data.timeseries.infer import SeriesOverrides, infer_series_specs
from trainer.data.timeseries.isolated_dates import IsolatedRow, find_isolated_rows
from trainer.data.timeseries.lengths import infer_lengths
from trainer.data.timeseries.rows import find_undated_totals, parse_rows
from trainer.data.timeseries.spec import WINDOWS_INPUT, SeriesSpec, load_series_spec, save_series_spec
from trainer.data.timeseries.steps import (
    build_steps,
    compute_naive_errors,
    count_preceding_steps,
    count_remaining_steps,
    find_histories,
    get_series_slices,
    group_by_series,
    shift_values,
)
from trainer.errors import UsageError, plural, summarise
from trainer.schema import Columns, Forecast, Input, PointForecast, Schema, Series, Target
from trainer.schema.features import CYCLES, cycles_in
from trainer.schema.series import get_ahead_names
from trainer.values import Auto, Count, DateOrder, DecimalMark, Missing, Names, Share, Splitting

MIN_TEST_ORIGINS = 3  # of a series that is long enough
MAX_REPORTED_ROWS = 10


@dataclass(kw_only=True)
class SeriesFile(Source):
    """Gives the input `windows`, of every column of numbers, the targets among them. A step's name is its time."""

    gives = "series"
    align_series = staticmethod(align_series)
    find_informative_origins = staticmethod(find_informative_origins)

    target: Names | None = None
    id: Names | None = "auto"
    known: Names | None = None
    ignore: Names | None = None
    horizon: Count = 1
    window: Auto | Count = "auto"
    season: Auto | Count = "auto"
    interval: Share = 0.8
    date: Names | None = None
    missing: Missing = "auto"
    sheet: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        self.future_files: list[Any] = []

    def adapt(self, inputs: dict[str, Any]) -> dict[str, Any]:
        if self.window == "auto" or WINDOWS_INPUT not in inputs:
            return inputs
        return {WINDOWS_INPUT: replace(inputs[WINDOWS_INPUT], window=self.window)}

    def read_all(self, reading: Reading) -> Columns:
        is_new_run = reading.table_spec is None
        rows = self.join_files(lambda path, reading: [self._read_rows(path, reading)], reading)
        table_spec = _get_table_spec(reading)
        targets = table_spec.get_names("target")
        self.digest = checksum([str(self.horizon), *targets, rows.digests])
        for name in targets:
            if np.isnan(rows.inputs[WINDOWS_INPUT][name]).all():
                raise UsageError(f"The target '{name}' is empty in all rows.")
        spec = load_series_spec(reading)
        rows = group_by_series(replace(rows, digests=None), spec.time, reading.notes)
        if is_new_run:
            spec = fit_calendars(rows, spec)
            isolated_rows = _report_isolated_rows(rows, spec, reading)
            spec = replace(spec, mistyped_rows=[row.index for row in isolated_rows if row.is_mistyped])
        elif spec.calendar is None:
            spec = fit_calendars(rows, spec)
        rows = _drop_rows(rows, spec.mistyped_rows)
        require_files_in_order(rows)
        steps = build_steps(rows, get_calendars(rows, spec), self.align_series, reading.notes)
        step_counts = [series.stop - series.start for series in get_series_slices(steps)]
        if is_new_run:
            field = reading.inputs.get(WINDOWS_INPUT)
            window = field.window if field else self.window
            spec = infer_lengths(spec, max(step_counts), self.season, window, self.horizon)
        save_series_spec(spec, reading)
        reading.details |= describe_series(table_spec, spec, step_counts)
        reading.left_out |= {column.name: column.reason for column in table_spec.select("ignored")}
        return self.select_histories(steps, self._complete_steps(steps, spec, reading))

    def select_histories(self, steps: Columns, histories: list[slice]) -> Columns:
        """Return a run's `steps` without those after the `histories`, which only give the known future."""
        return steps[np.r_[tuple(histories)]]

    def find_total_rows(self, table: RawTable) -> list[int]:
        return table.row_numbers[find_undated_totals(table)].tolist()

    def read_each(self, given: Sequence[Any], reading: Reading, several: bool = False) -> Iterator[Columns]:
        """Read each history to predict for. A file with known columns and no targets continues all of them."""
        may_have_future = len(given) > 1 and load_series_spec(reading).known
        is_future = [bool(may_have_future) and _is_future_file(file, reading) for file in given]
        source = copy.copy(self)
        if not all(is_future):
            source.future_files = [file for file, flag in zip(given, is_future, strict=True) if flag]
            given = [file for file, flag in zip(given, is_future, strict=True) if not flag]
        return Source.read_each(source, given, reading, several)

    def read(self, given: Any, reading: Reading) -> Iterator[Columns]:
        """Yield the steps to score; or, to predict, each series' last window and the steps that follow it."""
        file_name = name_of(given)
        field = reading.inputs[WINDOWS_INPUT]
        spec = load_series_spec(reading)
        rows = self._read_rows(given, reading)
        for name, values in rows.inputs[WINDOWS_INPUT].items():
            if name not in field.known and np.isnan(values).all():
                raise UsageError(f"{file_name} has no numbers in the column '{name}'.")
        for file in self.future_files:
            future = self._read_rows(file, reading, is_future=True)
            rows = join_future_rows(rows, future, _get_table_spec(reading).get_names("target"), name_of(file))
        rows = group_by_series(rows, spec.time, reading.notes)
        spec = adapt_calendars(rows, spec, file_name)
        isolated_rows = _report_isolated_rows(rows, spec, reading)
        rows = _drop_rows(rows, [row.index for row in isolated_rows if row.is_mistyped])
        steps = build_steps(rows, get_calendars(rows, spec), self.align_series, reading.notes)
        histories = self._complete_steps(steps, spec, reading)
        min_step_count = (spec.min_history or spec.window) + self.horizon if reading.labelled else 1
        min_step_count = max(min_step_count, field.window) if field.is_standardised else min_step_count
        step_count = max(history.stop - history.start for history in histories)
        if step_count < min_step_count:
            raise UsageError(f"{file_name} has {step_count} steps, and this model needs at least {min_step_count}.")
        if reading.labelled:
            yield self._select_unseen_steps(steps[np.r_[tuple(histories)]], spec, file_name, reading.notes)
        else:
            problems = {row.series_name: row.description for row in reversed(isolated_rows) if row.is_last}
            yield build_forecast_steps(steps, histories, spec, field, self.horizon, problems)

    def reports_seen_rows(self, reading: Reading) -> bool:
        return bool(load_series_spec(reading).last_seen_times)

    def split(self, whole: Columns, splitting: Splitting, reading: Reading) -> list[Columns]:
        """Split by time. A part ends where the next one's targets begin, and starts a window before its own."""
        spec = load_series_spec(reading)
        step_counts = [series.stop - series.start for series in get_series_slices(whole)]
        if not spec.time.columns and len(step_counts) > 1:  # with no times, the series are taken to end together
            whole = replace(whole, times=-count_remaining_steps(whole))
        if reading.membership is None:
            reading.membership = SplitMembership.from_rows(self.assign_splits(whole, splitting, reading), len(whole))
        splits = np.zeros(len(whole), int)
        for split, rows in enumerate(reading.membership.get_rows(len(whole))):
            splits[rows] = split
        train_step_count = int(count_preceding_steps(whole)[splits == TRAIN].max(initial=-1)) + 1
        is_standardised = any(field.is_standardised for field in reading.inputs.values())
        pads_windows = self.window == "auto" and not is_standardised
        min_history = spec.min_history
        if min_history is None:
            min_history = min(spec.window, max(4, 2 * spec.season + 2), max(1, train_step_count // 2))
            min_history = min_history if pads_windows else spec.window
            spec = replace(spec, min_history=min_history)
            if spec.time.columns and not is_standardised:
                seen_times = pd.Series(whole.times[splits < TEST]).groupby(whole.groups[splits < TEST])
                spec = replace(spec, last_seen_times=seen_times.max().to_dict())
            save_series_spec(spec, reading)
        has_horizon = count_remaining_steps(whole) >= self.horizon
        parts = [
            self._select_part(whole, has_horizon & (splits == split), splits <= split, spec, splitting.limit)
            for split in (TRAIN, VAL, TEST)
        ]
        if train_step_count - min_history < 2 or not all(map(len, parts)):
            window_setting = "" if pads_windows else f"data.window={spec.window} and "
            hint = " Half of data.val_path is the test split." if self.val_path and not self.test_path else ""
            raise UsageError(
                f"The {'longest ' * (len(step_counts) > 1)}series has {max(step_counts):,} steps, too few for "
                f"{window_setting}data.horizon={self.horizon} in three splits, of which test needs a whole horizon."
                f"{hint}"
            )
        if not is_standardised:
            is_origin = parts[TEST].inputs["forecast_starts"]
            origins = plural(max(is_origin[series].sum() for series in get_series_slices(parts[TEST])), "origin")
            reading.cautions.append(
                f"The test scores are of a backtest from {origins}, by a model that saw none of its steps. The model "
                "that forecasts was then trained on all of the data, and its intervals were fitted to the backtest's "
                "errors."
            )
        return parts

    def assign_splits(self, whole: Columns, splitting: Splitting, reading: Reading) -> Rows:
        is_long = count_remaining_steps(whole).max(initial=0) >= 3 * self.horizon
        min_test_steps = self.horizon + (MIN_TEST_ORIGINS - 1 if is_long else 0)
        splits = split_by_time(whole, has_target(whole), splitting, min_test_steps)
        return Rows(*(np.flatnonzero(splits == split) for split in (TRAIN, VAL, TEST)))

    def refit_rows(self, whole: Columns, schema: Schema, splitting: Splitting, reading: Reading) -> Columns | None:
        if schema.input.is_standardised:
            return None
        all_steps = np.ones(len(whole), bool)
        return self._select_part(whole, all_steps, all_steps, load_series_spec(reading), splitting.limit)

    def fit_inputs(self, train: Columns, reading: Reading) -> dict[str, Input]:
        spec = load_series_spec(reading)
        has_common_step = ~pd.Series(train.groups).isin(list(spec.series_calendars)).to_numpy()
        has_interval = count_preceding_steps(train)[1:] > 0
        has_common_interval = has_interval & has_common_step[1:]
        mean_step = float(
            np.diff(train.times)[has_common_interval if has_common_interval.any() else has_interval].mean()
        )
        has_closed_times = Calendar.fit(train.times, spec.step, spec.time.is_dated).has_closed_times
        cycles = [
            cycle
            for cycle in (cycles_in(train.times) if spec.time.is_dated else [])
            if CYCLES[cycle] > 1.5 * spec.season * mean_step and (cycle == "year" or not has_closed_times)
        ]
        channels = {name: train.inputs[WINDOWS_INPUT][name] for name in spec.channels}
        field = Series.fit(channels, train.groups, spec.window, spec.known_channels)
        date_name = spec.time.names[0] if cycles else None
        return {WINDOWS_INPUT: replace(field, date=date_name, cycles=cycles, step=mean_step)}

    def fit_targets(self, train: Columns, whole: Columns, reading: Reading) -> tuple[Target, ...]:
        field = reading.inputs[WINDOWS_INPUT]
        season = load_series_spec(reading).season
        targets: list[Target] = []
        for name, values in train.targets.items():
            scale = field.columns[field.names.index(name)]
            never_negative = any(not (values[series] < 0).any() for series in get_series_slices(train))
            arguments = name, scale.mean, scale.std, self.horizon, never_negative
            if field.is_standardised:
                targets.append(PointForecast(*arguments))
            else:
                targets.append(Forecast(*arguments, season, self.interval, len(train)))
        return tuple(targets)

    def splits_may_differ(self, whole: Columns) -> bool:
        return True

    def store(self, columns: Columns, schema: Schema, purpose: Purpose) -> Split:
        steps = super().store(columns, schema, purpose)
        for index, target in enumerate(schema.targets if purpose != "predict" else []):
            if isinstance(target, Forecast):
                errors = torch.from_numpy(columns.inputs["naive_errors"][target.name] / target.std).float()
                steps.targets[index] = torch.cat([steps.targets[index], errors], 1)
        return Windows(steps, columns.inputs["forecast_starts"], schema.input.window, self.horizon)

    def identity(self, whole: Columns, schema: Schema, test: Split) -> int:
        return self.digest

    def _read_rows(self, file: Any, reading: Reading, is_future: bool = False) -> Columns:
        """Return a file's rows in its own order. The first file that a new run reads decides the specs."""
        table_spec = reading.table_spec
        expected_names = table_spec.get_expected_names(True) if table_spec else to_list(self.target)
        table = read_entire_table(file, reading, expected_names)
        if table.problems:
            row_number = min(table.problems)
            raise UsageError(f"{name_of(file)}, row {row_number}: {table.problems[row_number]}.")
        total_rows = get_total_rows(self, file, table, reading)
        if total_rows:
            row_numbers = summarise([str(row) for row in total_rows], MAX_REPORTED_ROWS)
            reading.notes.append(
                f"Left out ({TOTAL_PROBLEM}): {len(total_rows):,}. See row {row_numbers} of {table.path.name}."
            )
            table = table.select_rows(~np.isin(table.row_numbers, total_rows))
        if table_spec:
            masked_table = mask_missing_values(table, table_spec.missing_values)
            table_spec = adapt_table_spec(table_spec, masked_table, None, replace(reading, purpose="score"))
        else:
            table_spec, spec = infer_series_specs(table, self._get_overrides(reading), reading.options, reading.notes)
            reading.table_spec = table_spec
            save_series_spec(spec, reading)
        rows = parse_rows(table, table_spec, load_series_spec(reading), reading, is_future)
        return replace(rows, digests=hash_rows(table)) if reading.purpose == "train" else rows

    def _get_overrides(self, reading: Reading) -> SeriesOverrides:
        return SeriesOverrides(
            targets=to_list(self.target),
            known=to_list(self.known),
            ignored=to_list(self.ignore),
            time=to_list(self.date),
            ids=None if self.id == "auto" else to_list(self.id),
            missing_values=get_missing_values(self.missing),
            pretrained_field=reading.inputs.get(WINDOWS_INPUT),
        )

    def _complete_steps(self, steps: Columns, spec: SeriesSpec, reading: Reading) -> list[slice]:
        """Add the targets, their MASE scales, the dates and the known future to `steps`. Return the histories."""
        field = reading.inputs.get(WINDOWS_INPUT)
        is_standardised = field is not None and field.is_standardised
        channels = steps.inputs[WINDOWS_INPUT]
        targets = _get_table_spec(reading).get_names("target")
        histories = find_histories(steps, spec.channels if is_standardised else targets)
        steps.targets = {name: channels[name] for name in targets}
        if reading.labelled:
            errors = {name: compute_naive_errors(steps, channels[name], spec.season) for name in targets}
            steps.inputs["naive_errors"] = errors
        if is_standardised:  # its model takes no missing values
            for name, values in channels.items():
                channels[name] = pd.Series(values).groupby(steps.groups).ffill().to_numpy()
        known_channels = field.known if field else spec.known_channels
        for name, ahead_name in get_ahead_names(known_channels, spec.channels).items():
            channels[ahead_name] = shift_values(steps, channels[name], self.horizon)
        if spec.time.is_dated:
            channels[Series.DATE_KEY] = steps.times.copy()
        return histories

    def _select_part(
        self, steps: Columns, is_candidate: np.ndarray, is_visible: np.ndarray, spec: SeriesSpec, limit: int | None
    ) -> Columns:
        """Return the visible steps that the windows at the candidate origins need, if those have enough history."""
        is_origin = is_candidate & (count_preceding_steps(steps) >= (spec.min_history or spec.window))
        is_origin &= self.find_informative_origins(steps, is_visible, spec.window, self.horizon)
        return select_windows(steps, is_origin, is_visible, spec.window, limit)

    def _select_unseen_steps(self, steps: Columns, spec: SeriesSpec, file_name: str, notes: list[str]) -> Columns:
        """Return the part of a labelled file to score: from the run's test split on, if it reaches that far."""
        is_unseen = ~(steps.times <= pd.Series(steps.groups).map(spec.last_seen_times).to_numpy(float))
        is_candidate = count_remaining_steps(steps) >= self.horizon
        if not (is_unseen & is_candidate).any():
            notes.append(f"The model has seen the times of {file_name}, so these are no test scores.")
        elif not is_unseen.all():
            notes.append("Only the steps from the start of the run's test split on are scored.")
            is_candidate &= is_unseen
        return self._select_part(steps, is_candidate, np.ones(len(steps), bool), spec, None)


def _get_table_spec(reading: Reading) -> TableSpec:
    assert reading.table_spec
    return reading.table_spec


def _is_future_file(file: Any, reading: Reading) -> bool:
    """Return whether `file` has a known column and no target values."""
    if isinstance(file, str) and file == STDIN:  # it can be read only once
        return False
    table_spec = _get_table_spec(reading)
    try:
        table = read_entire_table(file, replace(reading, notes=[]), table_spec.get_expected_names(True))
    except (UsageError, OSError):  # which is reported when it is read as a history
        return False
    has_targets = any(name in table and len(table[name].present_counts) for name in table_spec.get_names("target"))
    return not has_targets and any(column.name in table for column in load_series_spec(reading).known)


def _report_isolated_rows(rows: Columns, spec: SeriesSpec, reading: Reading) -> list[IsolatedRow]:
    targets = _get_table_spec(reading).get_names("target")
    isolated_rows = list(find_isolated_rows(rows, get_calendars(rows, spec), targets))
    if isolated_rows:
        descriptions = [row.description for row in sorted(isolated_rows, key=lambda row: not row.is_mistyped)]
        remainder = f"; and {len(descriptions) - MAX_REPORTED_ROWS:,} more" * (len(descriptions) > MAX_REPORTED_ROWS)
        reading.notes.append(f"Check these dates: {'; '.join(descriptions[:MAX_REPORTED_ROWS])}{remainder}.")
    return isolated_rows


def _drop_rows(rows: Columns, indices: list[int]) -> Columns:
    return rows[~np.isin(np.arange(len(rows)), indices)] if indices else rows
