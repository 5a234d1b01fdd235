"""A sweep's folder: `sweep.json` with the plan and the points tried, and a numbered run for each trial."""

import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from trainer.config.compose import Composer
from trainer.config.config_file import ConfigFile
from trainer.errors import UsageError
from trainer.run.files import digest_of, write_json
from trainer.run.folder import FORMAT, Run, read_saved
from trainer.run.place import SWEEP
from trainer.run.released_defaults import get_released_overrides
from trainer.sweep.space import Axis, Point, Space
from trainer.values import Search


@dataclass
class Sweep:
    """All that is needed to go on with a sweep.

    Attributes:
        home: The folder that it was started in, to which the paths in its overrides are relative.
        folders: The user's config folders.
        name: The primary config's name.
        launcher: Whether Hydra's launcher runs the trials.
        points: The point of each trial so far.
        files: A hash of each file or folder of data that its trials read, by its path.
        config_file: The config that it was started from, as it was then.
        uses_released_defaults: Whether it began in format 1 or 2, whose defaults its remaining trials keep.
    """

    path: Path
    space: Space
    search: Search
    home: str
    folders: list[str]
    name: str
    launcher: bool
    points: list[Point] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    config_file: ConfigFile | None = None
    uses_released_defaults: bool = False

    @property
    def planned(self) -> int:
        return int(self.space.size if self.search.method == "grid" else min(self.search.trials, self.space.size))

    def get_trial_overrides(self, point: Point, composer: Composer) -> list[str]:
        """Return the overrides of the trial at `point`, whose groups `composer` resolves."""
        overrides = self.space.overrides(point)
        if not self.uses_released_defaults:
            return overrides
        options = composer.get_selected_options(overrides)
        return [*get_released_overrides(options, composer.selects_recipe(overrides)), *overrides]

    def trial(self, number: int) -> Run:
        return Run(self.path / str(number))

    def label(self, number: int) -> str:
        return " ".join(f"{key}={value}" for key, value in self.points[number].items())

    def watch(self, paths: list[str]) -> None:
        self.files |= {path: digest_of(Path(path)) for path in paths if path not in self.files}

    def require_same_data(self) -> None:
        if changed := [path for path, digest in self.files.items() if digest_of(Path(path)) != digest]:
            raise UsageError(
                f"The data has changed since this sweep began, so its trials wouldn't compare. Put {changed[0]} back "
                "as it was, or start a new sweep."
            )

    def discard_if_unbegun(self) -> None:
        """Leave the folder empty, so that the corrected command can use it."""
        if not any(self.path.glob("*/last.pt")):
            for folder in [path for path in self.path.iterdir() if path.name.isdigit() or path.name == "launcher"]:
                shutil.rmtree(folder)
            (self.path / SWEEP).unlink()

    def save(self) -> None:
        write_json(self.path / SWEEP, {"format": FORMAT} | {k: v for k, v in asdict(self).items() if k != "path"})

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_saved(path / SWEEP)
        del saved["format"]
        try:
            space = Space(**saved["space"] | {"axes": [Axis(**axis) for axis in saved["space"]["axes"]]})
            saved.update(space=space, search=Search(**saved["search"]))
            if saved.get("config_file"):
                saved["config_file"] = ConfigFile(**saved["config_file"])
            return cls(path, **saved)
        except (KeyError, TypeError) as error:
            raise UsageError(f"{path / SWEEP} is damaged: {error}") from None
