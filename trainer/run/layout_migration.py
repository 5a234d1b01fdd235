"""Converts the untyped `layout` of formats 1 and 2 to a table spec, as JSON."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from trainer.run.series_migration import convert_series_columns, convert_series_layout

type Content = dict[str, Any]

# Spellings of a missing label that formats 1 and 2 could also take for a class.
MISSING_LABEL = re.compile(r"(?i)n/?a|nan|nat|null|none|nil|missing|[-+]?inf(inity)?|\?+|[-–—.]+|#[A-Z/0]+[!?]?")
TABLE_KEYS = {"targets", "missing", "labels", "columns", "media", "spellings", "target_kinds", "text", "target"}
TABLE_KEYS |= {"group", "split_by", "split_kind"}


def convert_layout(schema: Content, log_path: Path) -> None:
    """Add `table_spec` to a schema, and leave in its layout only what does not describe a table."""
    layout = schema["layout"]
    version = 1 if layout.pop("legacy", False) else 2
    log = _read_log(log_path)
    schema["unsaved_split_format"] = version
    if encoding := re.search(r"was read as (\w+)\. If", log):
        layout["encoding"] = encoding[1]
    if version == 1 and schema["targets"][0]["kind"] == "tags":
        layout["reads_conllu"] = False
    if schema["inputs"].get("windows", {}).get("kind") == "series" and "order" in layout:
        columns = convert_series_columns(schema, partial(convert_column, layout, version=version))
        schema["table_spec"] = build_spec(columns, layout, version, log)
        schema["layout"] = convert_series_layout(schema, version)
        return
    columns = _convert_inputs(schema, version, log)
    if not columns:  # a table of images is read by its settings alone
        return
    columns += [_convert_target(layout, target, version) for target in schema["targets"]]
    names = [column["name"] for column in columns]
    if layout.get("group"):
        columns.append({"name": layout["group"], "role": "group", "parser": None, "reason": "the group column"})
    if layout.get("split_by") and layout["split_by"] not in names:
        columns.append(convert_column(layout, layout["split_by"], layout["split_kind"], "ignored", version))
    schema["table_spec"] = build_spec(columns, layout, version, log)
    schema["layout"] = {key: value for key, value in layout.items() if key not in TABLE_KEYS}


def build_spec(columns: list[Content], layout: Content, version: int, log: str) -> Content:
    sheet = re.search(r"Read the sheet '(.+?)' of ", log)
    return {
        "columns": columns,
        "dialect": {"sheet": sheet and sheet[1]},
        "missing_values": layout["missing"] if isinstance(layout.get("missing"), list) else [],
        "split_column": layout.get("split_by"),
        "group_column": layout.get("group"),
        "applies_cell_formats": version > 1,
        "repairs_quotes": version > 1,
    }


def _read_log(path: Path) -> str:
    """Return the run's log as one line. It alone records the encoding and the sheet."""
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    return re.sub(r"\s*^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\s*", " ", text, flags=re.MULTILINE)


def _convert_inputs(schema: Content, version: int, log: str) -> list[Content]:
    layout = schema["layout"]
    if "text" in layout:
        return [{"name": layout["text"], "role": "input", "parser": {"type": "text"}, "input_name": "tokens"}]
    field = schema["inputs"].get("rows")
    if not field or field["kind"] != "table" or not (version == 1 or "columns" in layout):
        return []
    columns = [convert_column(layout, column["name"], column["kind"], "input", version) for column in field["columns"]]
    for name, kind in layout.get("media", {}).items():
        parser = {"type": "image" if kind == "photo" else "text"}
        input_name = "rows column" if name == "rows" else name
        columns.append({"name": name, "role": "input", "parser": parser, "input_name": input_name})
    return columns


def convert_column(layout: Content, name: str, kind: str, role: str, version: int) -> Content:
    """Return the spec of a column of numbers, dates or categories."""
    spellings = layout.get("spellings", {})
    parser: Content = {"type": kind}
    missing_numbers = []
    if kind == "date":
        parser |= {"order": spellings.get(f"{name} date_order"), "has_posix_offsets": True}
    elif kind == "number":
        parser |= {
            "decimal_mark": spellings.get(f"{name} decimal"),
            "unit": spellings.get(f"{name} unit", ""),
            "currency": spellings.get(f"{name} currency", "") if version > 1 else "",
            "expands_multipliers": version > 1,
            "is_fraction": spellings.get(f"{name} fractions", False),
            "typical_percent": spellings.get(f"{name} percents", [0.0])[0],
        }
        declared = layout.get("missing")
        candidates = declared if isinstance(declared, list) else [spellings.get(f"{name} stand-in")]
        missing_numbers = [value for value in candidates if isinstance(value, int | float)]
    return {"name": name, "role": role, "parser": parser, "missing_numbers": missing_numbers}


def _convert_target(layout: Content, field: Content, version: int) -> Content:
    if field["kind"] == "number":
        return convert_column(layout, field["name"], "number", "target", version)
    if field["kind"] == "labels":
        parser = {"type": "labels", "separator": field["separator"], "has_brackets": False}
    else:
        parser = {"type": "class", "kept_labels": list(filter(MISSING_LABEL.fullmatch, field["classes"]))}
    return {"name": field["name"], "role": "target", "parser": parser}
