"""Converts the untyped `layout` of a series run of formats 1 and 2 to its specs, as JSON."""

from collections.abc import Callable
from typing import Any

type Content = dict[str, Any]
type ColumnConverter = Callable[[str, str, str], Content]

# Stays in the layout when a resumed run rewrites it, so that `migrations` keeps applying that format's rules.
SERIES_FORMAT_KEY = "series_format"


def convert_series_columns(schema: Content, convert_column: ColumnConverter) -> list[Content]:
    """Return the column specs of a series run's `schema`. `convert_column` takes a name, a kind and a role."""
    layout = schema["layout"]
    columns = []
    for part, name in _get_time_columns(layout).items():
        columns.append(convert_column(name, {"date": "date", "counter": "number"}.get(part, "category"), "time"))
    columns += [{"name": name, "role": "id", "parser": {"type": "text"}} for name in layout.get("ids", [])]
    targets = [target["name"] for target in schema["targets"]]
    columns += [convert_column(name, "number", "target") for name in targets]
    for name in _get_channels(schema):
        if name not in targets and name not in layout.get("indicators", {}):
            columns.append(convert_column(name, "number", "input"))
    return columns + [convert_column(name, "category", "input") for name in layout.get("words", {})]


def convert_series_layout(schema: Content, version: int) -> Content:
    """Return the present layout of a series run's `schema`, which has format `version`."""
    layout = schema["layout"]
    calendar = dict(layout.get("calendar", {}))
    if calendar:
        calendar["is_dated"] = calendar.pop("dated")
    spec = {
        "time": {"columns": _get_time_columns(layout), "uses_local_time": version > 1},
        "channels": _get_channels(schema),
        "known": _convert_known(layout),
        "step": layout["step"] or 1.0,
        "calendar": calendar or None,
        "series_calendars": {},
        "season": layout.get("season", 1),
        "window": schema["inputs"]["windows"]["window"],
        "min_history": layout.get("least_history"),
        "last_seen_times": layout.get("last_seen", {}),
    }
    encoding = {"encoding": layout["encoding"]} if "encoding" in layout else {}
    return {"series": spec, SERIES_FORMAT_KEY: version} | encoding


def _get_channels(schema: Content) -> list[str]:
    return [column["name"] for column in schema["inputs"]["windows"]["columns"]]


def _get_time_columns(layout: Content) -> dict[str, str]:
    if not layout["order"]:
        return {}
    columns = layout.get("date_parts") or {"date" if layout["dated"] else "counter": layout["order"]}
    return columns | ({"clock": layout["clock"]} if layout.get("clock") else {})


def _convert_known(layout: Content) -> list[Content]:
    indicators = layout.get("indicators", {})
    numbers = [name for name in layout.get("known", []) if name not in indicators]
    known: list[Content] = [{"name": name, "blank_is_zero": name in layout["blank_is_0"]} for name in numbers]
    for name, words in layout.get("words", {}).items():
        channels = {channel: word for channel, (column, word) in indicators.items() if column == name}
        known.append({"name": name, "words": words, "indicators": channels})
    return known
