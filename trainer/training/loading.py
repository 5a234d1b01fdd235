"""Loads a run's dataset, optionally through a cache that the caller owns."""

import json
from dataclasses import replace
from typing import Any

from trainer.config.settings import Settings, build, locate_target
from trainer.data.dataset import Dataset, make_dataset
from trainer.data.membership import SplitMembership
from trainer.data.reading import Reading
from trainer.data.source import Source
from trainer.errors import DataError, UsageError, cant_read
from trainer.run.migrations import restore_split_rules
from trainer.schema import Columns, Schema
from trainer.schema.capabilities import get_capabilities
from trainer.training.dataset_cache import DatasetCache
from trainer.values import ParseOptions, Requirements

SAVED_KEYS = ("inputs", "targets", "layout", "table_spec", "membership", "unsaved_split_format")


def load_data(settings: Settings, fitted: dict[str, Any] | None = None, cache: DatasetCache | None = None) -> Dataset:
    """Read, split and encode the data.

    Args:
        settings: The run's settings.
        fitted: A schema as JSON: the run's own, or, without targets, the inputs that the initial weights expect.
        cache: Supplies the rows and splits of an earlier call with the same settings. Without it, files are read.
    """
    cache = cache or DatasetCache()
    requirements = _get_requirements(settings)
    read_requirements = replace(requirements, members=0)  # the member count affects only the splits
    source_json = json.dumps(settings.source)
    schema_json = json.dumps({key: (fitted or {}).get(key) for key in SAVED_KEYS})
    rows_key = source_json, schema_json, read_requirements
    dataset_key = rows_key, settings.splitting, requirements.members

    def build_dataset() -> Dataset:
        source, rows, reading = cache.rows.get_or_compute(rows_key, lambda: _read_rows(*rows_key))
        return make_dataset(source, rows, reading, settings.splitting, requirements.members)

    try:
        return cache.dataset.get_or_compute(dataset_key, build_dataset)
    except UsageError as error:
        raise DataError(str(error)) from None
    except OSError as error:
        raise DataError(cant_read(error)) from None


def _get_requirements(settings: Settings) -> Requirements:
    get_requirements = get_capabilities(locate_target(settings.model)).requirements
    requirements = get_requirements(**settings.network) if get_requirements else Requirements()
    if settings.transfer.start_from:  # the earlier run's weights fix the inputs
        return replace(requirements, takes_columns=False)
    return requirements


def _read_rows(source_json: str, schema_json: str, requirements: Requirements) -> tuple[Source, Columns, Reading]:
    source = build(json.loads(source_json))  # first, since its module may register fields
    reading = Reading("train", ParseOptions.of(vars(source)), requirements=requirements)
    saved = json.loads(schema_json)
    schema = Schema.from_json(saved) if saved["inputs"] else None
    if schema and schema.targets:  # the run's own
        reading.inputs = schema.inputs
        reading.targets = schema.targets
        reading.layout = saved["layout"]
        reading.table_spec = load_table_spec(saved)
        reading.membership = saved["membership"] and SplitMembership.from_json(saved["membership"])
        restore_split_rules(source, saved)
    else:
        source.require_distinct_files()
        reading.inputs = source.adapt(schema.inputs) if schema else {}
        reading.pretrained_spec = load_table_spec(saved)
    return source, source.read_all(reading), reading


def load_table_spec(saved_schema: dict[str, Any]) -> Any:
    """Return the `TableSpec` in a run's schema, or None if it was not trained on a table."""
    if not saved_schema.get("table_spec"):
        return None
    from trainer.data.tabular.spec import TableSpec  # which imports pandas

    try:
        return TableSpec.from_json(saved_schema["table_spec"])
    except (KeyError, TypeError) as error:
        raise UsageError(f"The table_spec in this run's schema.json is damaged: {error!r}") from None
