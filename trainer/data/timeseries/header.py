"""Describes a series' specs in the run's header."""

from collections.abc import Sequence

from trainer.data.tabular.spec import TableSpec
from trainer.data.timeseries.spec import SeriesSpec
from trainer.errors import summarise


def describe_series(table_spec: TableSpec, spec: SeriesSpec, step_counts: Sequence[int]) -> dict[str, str]:
    """Return lines by their labels, for a run with these specs whose series have `step_counts` steps."""
    assert spec.calendar
    type_names = {column.name: column.parser.type_name for column in table_spec.columns if column.parser}
    numbers = [name for name in spec.channels if name not in spec.known_channels]
    known = [
        f"{column.name} ({type_names[column.name]}{', blank is 0' * column.blank_is_zero})" for column in spec.known
    ]
    lines = {
        "target": summarise(table_spec.get_names("target")),
        "numbers": summarise([name for name in numbers if type_names[name] == "number"]),
        "durations": summarise([name for name in numbers if type_names[name] == "duration"]),
        "known": ", ".join(known),
        "order": ", ".join(spec.time.names) or "as in the file",
    }
    if spec.time.columns:
        lines["times"] = f"{'dates' if spec.time.is_dated else 'numbers'}, {spec.calendar.describe_step()} apart"
    if spec.series_calendars:
        other_steps = [f"{name}: {calendar.describe_step()}" for name, calendar in spec.series_calendars.items()]
        lines["times"] += f" ({summarise(other_steps)})"
    id_names = table_spec.get_names("id")
    if id_names:
        length_range = " to ".join(f"{count:,}" for count in sorted({min(step_counts), max(step_counts)}))
        lines["series"] = f"{len(step_counts):,} by {', '.join(id_names)}, of {length_range} steps"
    lines["roles"] = "data.target, data.date, data.id, data.known and data.ignore change them"
    cycle_length, cycle_name = spec.calendar.infer_season()
    lines["season"] = "none; data.season sets one"
    if spec.season > 1:
        lines["season"] = f"{spec.season} steps" + f" ({cycle_name})" * (cycle_length == spec.season)
        lines["season"] += ", more than the window holds" * (spec.window < spec.season)
    return {label: line for label, line in lines.items() if line}
