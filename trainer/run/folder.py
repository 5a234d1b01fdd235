"""A run's folder: the name and the format of every file in it."""

import csv
import io
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from trainer.errors import UsageError
from trainer.run.files import read_latest, remove, write_atomically, write_json, writing
from trainer.run.migrations import FORMAT, migrate
from trainer.run.place import is_locked
from trainer.run.yaml_format import to_yaml
from trainer.values import load_yaml

ENCODERS = "encoders.safetensors"
DATA_PATHS = ("path", "val_path", "test_path")


class Run:
    """Reads and writes one run. Reading executes nothing unless the run is `trusted`."""

    def __init__(self, path: Path, trusted: bool = False) -> None:
        self.path, self.trusted = path, trusted

    def create(self, config: dict[str, Any], origin: dict[str, Any]) -> None:
        """Write a new run's files. The summary comes last, and marks the folder as a run that can be resumed."""
        write_json(self.path / "origin.json", {"format": FORMAT} | origin)
        self._write_config(config)
        self.write_summary({"status": "running", "epochs": 0, "best_epoch": 0})

    def amend(self, config: dict[str, Any], changes: Sequence[str]) -> None:
        """Record the overrides that a resumed run was given."""
        origin = self.origin()
        latest = {line.partition("=")[0]: line for line in (*origin["overrides"], *changes)}
        write_json(self.path / "origin.json", origin | {"overrides": list(latest.values())})
        self._write_config(config)

    def fail(self, error: str, retry: bool = False) -> None:
        """Mark the run as failed. A resumed sweep will `retry` a trial that failed through the machine."""
        self.write_summary(self.summary() | {"status": "failed", "error": error, "retry": retry})

    def ended_well(self) -> bool:
        """Return whether the run has finished. Unlike `summary`, this leaves the lock alone."""
        return read_saved(self.path / "summary.json")["status"] == "finished"

    @property
    def exists(self) -> bool:
        return (self.path / "summary.json").is_file()

    def summary(self) -> dict[str, Any]:
        """Return the summary, in which a run whose process has died is interrupted instead of running."""
        summary = read_saved(self.path / "summary.json")
        if summary["status"] == "running" and not is_locked(self.path):
            summary = read_saved(self.path / "summary.json")  # it may have finished just now
            summary["status"] = "interrupted" if summary["status"] == "running" else summary["status"]
        return summary

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_json(self.path / "summary.json", {"format": FORMAT} | summary)

    def config(self) -> dict[str, Any]:
        config = read_saved(self.path / "config.yaml")
        return {key: value for key, value in config.items() if key != "format"}

    def _write_config(self, config: dict[str, Any]) -> None:
        write_atomically(self.path / "config.yaml", to_yaml({"format": FORMAT} | config))

    def data_paths(self) -> list[str]:
        data = self.config().get("data", {})
        return [data[key] for key in DATA_PATHS if isinstance(data.get(key), str)]

    def schema(self) -> dict[str, Any]:
        return read_saved(self.path / "schema.json")

    def write_schema(self, schema: dict[str, Any]) -> None:
        write_json(self.path / "schema.json", {"format": FORMAT} | schema)

    def origin(self) -> dict[str, Any]:
        """Return the command, versions and hardware that the run started with."""
        return read_saved(self.path / "origin.json")

    def history(self) -> list[dict[str, float]]:
        path = self.path / "metrics.csv"
        rows = csv.DictReader(io.StringIO(read_latest(path).decode("utf-8-sig"))) if path.exists() else []
        return [{name: float(value) for name, value in row.items()} for row in rows]

    def write_history(self, rows: list[dict[str, float]]) -> None:
        if rows:
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows([rows[0].keys(), *(row.values() for row in rows)])
            write_atomically(self.path / "metrics.csv", text.getvalue())

    def checkpoint(self, name: str) -> dict[str, Any]:
        """Load `best`, `last`, `previous`, `refit` or `final` onto the CPU."""
        from trainer.run.checkpoint import load

        path = self.path / f"{name}.pt"
        return migrate(path, load(path, self.trusted), self.config())

    def latest_checkpoint(self) -> dict[str, Any] | None:
        """Load the checkpoint to go on from, or None if the run never began."""
        present = [name for name in ("last", "previous") if (self.path / f"{name}.pt").exists()]
        if not present and (self.path / "best.pt").exists():
            raise UsageError(f"{self.path} has no last.pt, so it can't be resumed.")
        try:
            return self.checkpoint(present[0]) if present else None
        except UsageError as error:
            way_out = " Delete it, and the run goes on from previous.pt." if len(present) > 1 else ""
            raise UsageError(f"{error}{way_out}") from None

    def keep_previous(self) -> None:
        """Give `last.pt` a second name before it is replaced, on disks that can do so without a copy."""
        if (self.path / "last.pt").exists():
            self.drop_previous()
            with suppress(OSError):
                os.link(self.path / "last.pt", self.path / "previous.pt")

    def drop_previous(self) -> None:
        with writing(self.path / "previous.pt"):
            remove(self.path / "previous.pt")

    def write_checkpoint(self, name: str, state: dict[str, Any]) -> None:
        from trainer.run.checkpoint import save

        save(self.path / f"{name}.pt", state | {"format": FORMAT})

    def encoders(self) -> dict[str, Any]:
        """Return the weights of the frozen encoders, which its checkpoints leave out."""
        from trainer.run.checkpoint import load_weights

        return load_weights(self.path / ENCODERS) if (self.path / ENCODERS).exists() else {}

    def write_encoders(self, weights: dict[str, Any], shared: Path) -> None:
        """Save them, unless the run has them: as a link to the `shared` file if that can be, or else as a copy."""
        from trainer.run.checkpoint import contains_weights, save_weights

        if (self.path / ENCODERS).exists():
            return
        if contains_weights(shared, weights):
            with suppress(OSError):
                os.link(shared, self.path / ENCODERS)
                return
        else:
            with suppress(OSError):
                shared.unlink()  # a corrupt file is replaced below
        save_weights(self.path / ENCODERS, weights)
        with suppress(OSError):
            os.link(self.path / ENCODERS, shared)

    def record_encoder_revisions(self, revisions: dict[str, str]) -> None:
        """Add the hub commit of each pretrained encoder, by model name, to `origin.json`."""
        write_json(self.path / "origin.json", self.origin() | {"encoder_revisions": revisions})

    def best_weights(self) -> dict[str, Any]:
        return self.checkpoint("best")["model"] | self.encoders()

    def refit_checkpoint(self, backtest: list[int]) -> dict[str, Any] | None:
        """Load the checkpoint of the training on all data, if one began after this same backtest."""
        checkpoint = self.checkpoint("refit") if (self.path / "refit.pt").exists() else {}
        return checkpoint if checkpoint.get("backtest") == backtest else None

    def write_final(self, weights: dict[str, Any]) -> None:
        self.write_checkpoint("final", {"model": weights})
        with writing(self.path / "refit.pt"):
            remove(self.path / "refit.pt")

    def final_weights(self) -> dict[str, Any] | None:
        """Return the weights that were trained on all of the data, if the run has such."""
        return self.checkpoint("final")["model"] if (self.path / "final.pt").exists() else None

    def log(self, text: str) -> None:
        path, now = self.path / "train.log", time.strftime("%Y-%m-%d %H:%M:%S")
        with writing(path), path.open("a", encoding="utf-8") as file:
            file.writelines(f"{now} {line}\n" for line in text.splitlines())


def read_saved(path: Path) -> dict[str, Any]:
    """Read a run's JSON or YAML file in the present format. No tag or `${...}` in it is acted on."""
    try:
        content = json.loads(read_latest(path)) if path.suffix == ".json" else load_yaml(read_latest(path))
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise UsageError(f"{path} is damaged: {error}") from None
    if not isinstance(content, dict):
        raise UsageError(f"{path} is damaged: it holds no keys.")
    if path.name == "summary.json" and "format" not in content:
        raise UsageError(f"{path} was not written by train.")
    return migrate(path, content)
