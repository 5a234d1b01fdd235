"""A run's best weights and its fitted preprocessing, which need none of its data."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import torch

from trainer.config.saved import parse_saved_overrides, saved_config
from trainer.config.settings import Settings, build
from trainer.config.trust import foreign_targets
from trainer.config.types import check_value, field_types
from trainer.data.batches import BatchPreprocessor
from trainer.data.dataset import Dataset
from trainer.data.reading import Purpose, Reading
from trainer.data.source import Source
from trainer.data.storage import Split
from trainer.engine.device import choose_device
from trainer.errors import DataError, UsageError, suggest
from trainer.evaluation.evaluator import Evaluator, curves
from trainer.models.pretrained import Pretrained, encoders_of
from trainer.report.ranking import best_run
from trainer.run.files import digest_of
from trainer.run.folder import DATA_PATHS, ENCODERS
from trainer.run.migrations import restore_series_rules
from trainer.run.outputs import output_file
from trainer.schema import FigureData, Schema
from trainer.tasks.multi import MultiTask
from trainer.training.features import embed_dataset, embed_splits, get_encoder_cache_directory
from trainer.training.loading import load_data, load_table_spec
from trainer.training.model import build_model
from trainer.values import Device, Location, ParseOptions

SETTINGS: dict[str, Any] = {f"data.{key}": Location for key in (*DATA_PATHS, "root")} | {
    "device": Device,
    "data.text": str,
}
SETTINGS |= {f"data.{key}": kind for key, kind in field_types(ParseOptions).items()}


class Predictor:
    """Loads a run, or a sweep's best. `typed` are `key=value` for any of `SETTINGS`.

    Attributes:
        model: What predicts.
        evaluator: Has the model that is scored. That is another one only for a forecaster, which has seen all data.
    """

    def __init__(self, folder: Path, typed: Sequence[str] = (), trusted: bool = False) -> None:
        self.options = _parse_options(typed)
        self.run = run = best_run(folder, trusted)
        if not (summary := run.summary())["best_epoch"]:
            raise UsageError(f"{run.path} has not finished an epoch, so it has no best weights.")
        self.settings, self.fitted = Settings.of(saved_config(run)), run.schema()
        if foreign_targets({"data": self.settings.source}):  # it may register fields, and is importable only now
            self.source = build(self.settings.source)
        try:
            self.schema: Schema[Any] = Schema.from_json(self.fitted)
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(f"{run.path / 'schema.json'} is damaged: {error}") from None

        device = choose_device(self.options.get("device", "auto")).device
        self.model = self._load(run.best_weights(), "best.pt", device)
        self.task = MultiTask(self.schema, self.settings.loss, torch.tensor(self.fitted["counts"]).float()).to(device)
        self.feed = BatchPreprocessor(self.schema, device, summary["step_size"] // self.settings.accumulate)
        self.evaluator = Evaluator(self.model, self.task, self.feed)
        if final := run.final_weights():
            self.model = self._load(final, "final.pt", device)

    @cached_property
    def source(self) -> Source:
        """Built on first use, since it may import pandas, which exporting and generating needn't wait for."""
        source = build(self.settings.source)
        restore_series_rules(source, self.fitted)
        return source

    @cached_property
    def predicting_feed(self) -> BatchPreprocessor:
        """Has larger batches than training had, where every input's field, or the target's, asks for them."""
        input_sizes = [field.predict_batch_size or 0 for field in self.schema.inputs.values()]
        size = min(input_sizes) or self.schema.targets[0].predict_batch_size
        return BatchPreprocessor(self.schema, self.feed.device, size) if size else self.feed

    def _load(self, weights: dict[str, Any], file: str, device: torch.device) -> torch.nn.Module:
        model = build_model(self.settings.network, self.schema, device).eval()
        try:
            model.load_state_dict(weights)
        except RuntimeError as error:
            raise UsageError(f"{file} doesn't fit this run's config.yaml, or its model's code: {error}") from None
        return model

    def reading(self, purpose: Purpose) -> Reading:
        """Return what the source needs to read new files as it read the training files."""
        layout = copy.deepcopy(self.fitted["layout"]) | {
            key: self.options[key] for key in {"text"} & self.options.keys()
        }
        options = ParseOptions.of(self.options)
        return Reading(purpose, options, self.schema.inputs, self.schema.targets, layout, load_table_spec(self.fitted))

    def data(self) -> Dataset:
        """Load the run's own data, with the features that training had from its frozen encoders."""
        return embed_dataset(self.raw_data(), self._frozen(), self.feed, get_encoder_cache_directory(self.settings))

    def embedded(self, split: Split) -> Split:
        return embed_splits([split], self._frozen(), self.feed, get_encoder_cache_directory(self.settings))[0]

    @property
    def cached_indices(self) -> list[int]:
        """The indices of the inputs that `data` and `embedded` replace by a frozen encoder's features."""
        return [list(self.schema.inputs).index(encoder.name) for encoder in self._frozen()]

    def _frozen(self) -> list[Pretrained]:
        cached = (self.run.path / ENCODERS).exists() and not self.settings.augmenting.varies
        return list(encoders_of(self.model).values()) if cached else []

    def raw_data(self) -> Dataset:
        """Load the run's own data, which must not have changed."""
        changed = {key: value for key, value in self.options.items() if key in self.settings.data}
        try:
            data = load_data(replace(self.settings, data=self.settings.data | changed), self.fitted)
        except DataError as error:
            raise UsageError(f"This needs the run's own data. {error}\nIf it has moved, add data.path=...") from None
        if not data.matches(self.run.summary()):
            raise UsageError(
                "The data has changed since this run was trained, so its test split can't be found again. Point "
                "data.path at the old data, or score a labelled file with `trainer evaluate RUN FILE`."
            )
        return data

    def curves(self) -> FigureData:
        summary = self.run.summary()
        return curves(self.run.history(), summary["monitor"], summary["best_epoch"])

    def role_of(self, path: Path) -> str | None:
        """Return the setting, such as "val_path", under which the run was given this data, if it was."""
        digest = digest_of(path)
        for key in DATA_PATHS:
            saved, own = self.fitted["files"].get(key), self.settings.data.get(key)
            if saved == digest if saved else own and Path(own).resolve() == path.resolve():
                return key
        return None

    def output_file(self, path: Path, inputs: Sequence[str] = ()) -> AbstractContextManager[BinaryIO]:
        moved = [self.options[key] for key in DATA_PATHS if key in self.options]
        return output_file(path, [self.run], [*inputs, *moved])


def _parse_options(overrides: Sequence[str]) -> dict[str, Any]:
    def describe_rejection(key: str) -> str:
        return f"A trained model has no setting '{key}'. {suggest(key, SETTINGS)}"

    entries = parse_saved_overrides(overrides, list(SETTINGS), describe_rejection, as_text=True)
    return {key.removeprefix("data."): check_value(key, value, SETTINGS[key]) for _, key, value in entries}
