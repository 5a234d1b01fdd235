"""A run in TensorBoard. `train/` and `val/` use the same tags, which puts both on one chart for each metric."""

import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary as summaries

from trainer.report.ranking import INCIDENTAL
from trainer.run.files import read_latest, writing
from trainer.run.yaml_format import to_yaml
from trainer.values import flatten

PREFIX = "events.out.tfevents"
SAMPLES = 32


class Node(NamedTuple):
    """One of a model's layers, its output's shape, and the positions of the layers that feed it."""

    name: str
    kind: str
    shape: list[int]
    sources: list[int]


class Events:
    """One file of events, written on `flush`. torch's writer uses a thread, in which a full disk goes unreported."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{PREFIX}.{time.time():.6f}.trainer"
        with writing(self.path):
            folder.mkdir(exist_ok=True)
            self.records = RecordWriter(self.path.open("wb", buffering=0))
        self.pending = [Event(wall_time=time.time(), file_version="brain.Event:2")]

    def add(self, summary: Summary, step: int = 0, ago: float = 0.0) -> None:
        self.pending.append(Event(wall_time=time.time() - ago, step=step, summary=summary))

    def scalars(self, named: dict[str, float], step: int, ago: float = 0.0) -> None:
        self.add(Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in named.items()]), step, ago)

    def flush(self) -> None:
        pending, self.pending = self.pending, []
        with writing(self.path):
            for event in pending:
                self.records.write(event.SerializeToString())


class Board:
    """A run's events. They are only ever added to, since a running TensorBoard remembers what it has read.

    They are flushed once a checkpoint holds their epochs, so an epoch that is trained again after a crash stands once.

    Attributes:
        epochs: The last epoch that has been logged.
    """

    def __init__(self, folder: Path, config: dict[str, Any], history: list[dict[str, float]]) -> None:
        self.epochs = _last_step(folder / "val") or _last_step(folder / "train")
        self.run, self.train, self.val = Events(folder), Events(folder / "train"), Events(folder / "val")
        self.text("config", to_yaml(config))
        # Only the session's start: torch's add_hparams makes a sub-run, and shows the columns of one run alone.
        self.run.add(summaries.hparams(_columns(config), {})[1])
        ago = sum(row["seconds"] for row in history[self.epochs :])
        for row in history[self.epochs :]:
            ago -= row["seconds"]
            self.epoch(row, ago)

    def epoch(self, row: dict[str, float], ago: float = 0.0) -> None:
        self.epochs = epoch = int(row["epoch"])
        for prefix, events in (("train_", self.train), ("val_", self.val)):
            named = {key.removeprefix(prefix): value for key, value in row.items() if key.startswith(prefix)}
            if named:
                events.scalars(named, epoch, ago)
        self.run.scalars({"learning_rate": row["lr"], "examples_per_second": row["examples_per_second"]}, epoch, ago)

    def result(self, summary: dict[str, Any]) -> None:
        """Log the best weights' scores under tags of their own, since HParams shows a tag's last value.

        Each is a chart of one point, and the tags' names put them after the curves.
        """
        for split in ("val", "test"):
            if scores := summary.get(split):
                names = dict.fromkeys((summary["monitor"], "loss"))
                self.run.scalars(
                    {f"summary/{split}_{name}": scores[name] for name in names if scores[name] is not None},
                    summary["best_epoch"],
                )

    def text(self, tag: str, text: str, step: int = 0) -> None:
        """Log text, indented so that Markdown shows it as it is."""
        self.run.add(summaries.text(tag, "".join(f"    {line}\n" for line in text.splitlines())), step)

    def inputs(self, preview: torch.Tensor | str) -> None:
        """Log a few training inputs: text, or (N, C, H, W) values from 0 to 1 as one grid."""
        if isinstance(preview, str):
            self.text("inputs", preview)
            return
        stride = max(1, max(preview.shape[2:]) // 96)
        framed = torch.nn.functional.pad(preview[:SAMPLES, :, ::stride, ::stride].cpu(), (1, 1, 1, 1), value=1.0)
        self.run.add(summaries.image("pictures/inputs", framed, dataformats="NCHW"))

    def picture(self, tag: str, path: Path) -> None:
        image = Summary.Image(encoded_image_string=read_latest(path))
        self.run.add(Summary(value=[Summary.Value(tag=f"pictures/{tag}", image=image)]), self.epochs)

    def graph(self, nodes: list[Node]) -> None:
        """Log the layers, nested as their names are. A layer that runs twice gets a number."""
        graph, names, calls = GraphDef(), list[str](), Counter[str]()
        graph.node.add(name="input", op="Input")
        for node in nodes:
            calls[node.name] += 1
            again = f"_{calls[node.name]}" if calls[node.name] > 1 else ""
            *scopes, last = node.name.removeprefix("body.").split(".")  # so that the first view is more than one box
            names.append("/".join([*scopes, f"{node.kind}[{last}{again}]"]))
            added = graph.node.add(
                name=names[-1], op=node.kind, input=[names[one] for one in node.sources] or ["input"]
            )
            dimensions = added.attr["_output_shapes"].list.shape.add().dim
            for size in (-1, *node.shape[1:]):
                dimensions.add(size=size)
        self.run.pending.append(Event(wall_time=time.time(), graph_def=graph.SerializeToString()))

    def precision_recall(self, tag: str, positive: np.ndarray, chances: np.ndarray) -> None:
        self.run.add(summaries.pr_curve(f"test/{tag}", positive, chances), self.epochs)

    def histogram(self, tag: str, values: torch.Tensor, step: int) -> None:
        finite = values.detach().float().cpu().nan_to_num(0, 0, 0)  # fp16's gradients overflow now and then
        self.run.add(summaries.histogram(tag, finite.double().numpy(), bins=60), step)

    def flush(self) -> None:
        for events in (self.run, self.train, self.val):
            events.flush()

    def close(self) -> None:
        for events in (self.run, self.train, self.val):
            events.records.close()


def _last_step(folder: Path) -> int:
    if not (files := list(folder.glob(f"{PREFIX}.*.trainer"))):
        return 0
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    return max((event.step for file in files for event in LegacyEventFileLoader(str(file)).Load()), default=0)


def _columns(config: dict[str, Any]) -> dict[str, Any]:
    flat = config["choices"] | flatten({key: value for key, value in config.items() if key != "choices"})
    return {
        key: value if isinstance(value, bool | int | float | str) else str(value)
        for key, value in flat.items()
        if not key.endswith("_target_") and key not in INCIDENTAL and value is not None
    }
