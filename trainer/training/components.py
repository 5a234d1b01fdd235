"""The components of a run, with their header lines and saved metadata."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainer.config.settings import Settings
from trainer.data.batches import BatchPreprocessor
from trainer.data.dataset import Dataset
from trainer.engine.device import get_device_name
from trainer.engine.graph import GraphedLearner
from trainer.engine.loop import Loop
from trainer.errors import plural
from trainer.models.pretrained import encoders_of
from trainer.report.board import Node
from trainer.report.text import duration
from trainer.run.files import digest_of
from trainer.run.folder import DATA_PATHS
from trainer.tasks.multi import MultiTask


@dataclass(frozen=True)
class Components:
    """Everything that a run needs, ready to train, and `notes` for the user."""

    settings: Settings
    data: Dataset
    task: MultiTask
    feed: BatchPreprocessor
    loop: Loop
    graph: list[Node]
    notes: list[str]

    @property
    def parameter_count(self) -> int:
        model = self.loop.learner.model
        modules = [model, *(network for encoder in encoders_of(model).values() for network in encoder.detached)]
        return sum(parameter.numel() for module in modules for parameter in module.parameters())

    def describe(self) -> dict[str, str]:
        """Return the lines of the run's header, by their labels."""
        settings = self.settings
        data = self.data
        learner = self.loop.learner
        names = settings.choices
        total_count = self.parameter_count
        trainable_count = sum(parameter.numel() for parameter in learner.parameters)
        frozen = f", {trainable_count:,} of them trained" if trainable_count < total_count else ""
        batch = f"{self.feed.batch_size} x {settings.accumulate}" if settings.accumulate > 1 else self.feed.batch_size
        length = (
            f"for {duration(settings.time_limit)}" if settings.time_limit else plural(self.loop.budget.epochs, "epoch")
        )
        graphs = ", graphs" if isinstance(learner, GraphedLearner) else ""
        processes = f", {learner.world.size} processes" if learner.world.size > 1 else ""
        dropout = f", dropout {settings.model['dropout']}" if "dropout" in settings.model else ""
        decay = f", decay {settings.optimizer['weight_decay']}" if "weight_decay" in settings.optimizer else ""
        penalties = vars(settings.penalty) | {"label smoothing": settings.loss.label_smoothing}
        lines = {
            "model": f"{names['model']}, {total_count:,} parameters{frozen}{dropout}",
            **data.describe(names["data"]),
            "augment": settings.augmenting.describe() if "augment" in settings.data else "",
            "training": f"{names['optimizer']} at {learner.base_lr:g}{decay}, {names['scheduler']} schedule, "
            f"{length}, batch {batch}",
            "recipe": names.get("recipe", ""),
            "penalty": ", ".join(f"{name} {weight:g}" for name, weight in penalties.items() if weight),
            "device": f"{get_device_name(learner.device)}, {learner.precision}{graphs}{processes}",
        }
        return {label: text for label, text in lines.items() if text}

    def collect_metadata(self) -> dict[str, Any]:
        """Return what is saved with a run, for comparing it with others and for checking it when it is resumed."""
        return {
            "monitor": self.loop.early_stopping.monitor,
            "loss": self.task.loss_name,
            "parameters": self.parameter_count,
            "planned_epochs": self.loop.budget.epochs,
            "step_size": self.feed.batch_size * self.settings.accumulate,
            "examples": self.data.sizes,
            "data": self.data.identity,
            "split": self.data.reading.details.get("split", ""),
            "fingerprint": self.data.fingerprint,
            "device": get_device_name(self.feed.device),
            "processes": self.loop.world.size,
        }

    def serialize_schema(self) -> dict[str, Any]:
        """Return all that was learned from the data but the weights. With it, a run works once the data is gone."""
        counts = [count for task in self.task.tasks for count in task.counts.tolist()]
        files = {
            key: digest_of(Path(path)) for key in DATA_PATHS if isinstance(path := self.settings.data.get(key), str)
        }
        reading = self.data.reading
        return self.data.schema.to_json() | {
            "layout": reading.layout,
            "table_spec": reading.table_spec and reading.table_spec.to_json(),
            "membership": reading.membership and reading.membership.to_json(),
            "counts": counts,
            "files": files,
        }
