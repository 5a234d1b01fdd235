"""Composes a run's config from the defaults or from a config file, and the command's overrides."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

from hydra import version
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.errors import MissingConfigException
from hydra.plugins.launcher import Launcher
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from trainer.config.catalog import GROUPS, PACKAGED
from trainer.config.check import check, normalize_targets
from trainer.config.config_file import ConfigFile
from trainer.config.hydra_errors import translate_hydra_errors
from trainer.config.hydra_internals import HydraApplication, reject_sweep_overrides
from trainer.config.literals import apply_overrides, escape_interpolations
from trainer.config.overrides import get_override_key, parse
from trainer.config.recipes import NO_RECIPE, compose_with_recipe
from trainer.config.settings import Config
from trainer.config.signature import make_importable
from trainer.config.trust import foreign_targets
from trainer.config.types import check_value
from trainer.errors import UsageError, require_path, suggest, unknown_key
from trainer.run.find import locate
from trainer.run.folder import DATA_PATHS
from trainer.values import Search, flatten

SECTION_GROUPS = tuple(group for group in GROUPS if group != "experiment")  # each has a section of the same name

with warnings.catch_warnings(action="ignore"):  # OmegaConf 2.4 renames it, but 2.3 has other semantics for that name
    OmegaConf.register_new_resolver(
        "trainer.if", lambda condition, if_true, if_false: if_true if condition else if_false, replace=True
    )


@contextmanager
def preserve_hydra_state() -> Iterator[None]:
    """Restore the singletons that composing changes, for a program that uses Hydra itself."""
    hydra_config = HydraConfig.instance()
    version_base = version.VersionBase.instance()
    original_config = hydra_config.cfg
    original_version = version_base.version_base
    try:
        yield
    finally:
        hydra_config.cfg = original_config
        version_base.version_base = original_version


@dataclass(frozen=True)
class Composition:
    """A config after its groups are selected and before values are overridden.

    Attributes:
        root: What Hydra composed, with its `hydra` node.
        job: The unresolved settings of the run.
        choices: The selected option of each group.
    """

    root: DictConfig
    job: DictConfig
    choices: dict[str, str]


class Composer:
    """Composes configs without touching `GlobalHydra`.

    Args:
        directories: The user's config directories, which take precedence over the packaged one.
        name: The primary config.
        config_file: A complete config that takes the place of the defaults. Its trust is already checked.
    """

    def __init__(
        self, directories: Sequence[Path] = (), name: str = "train", config_file: ConfigFile | None = None
    ) -> None:
        self.directories = [directory.expanduser().absolute() for directory in directories]
        self.name = name
        self.config_file = config_file
        for directory in self.directories:
            if not directory.is_dir():
                raise UsageError(f"The config directory {directory} doesn't exist.")
        self.application = HydraApplication(PACKAGED, self.directories, name)
        self._compositions: dict[tuple[str, ...], Composition] = {}
        self.code = [str(directory) for directory in (*self.directories, Path.cwd())]
        if config_file:
            self.code = list(dict.fromkeys([*self.code, *config_file.code]))
        make_importable(self.code)

    @property
    def options(self) -> list[str]:
        """The arguments of `train` that recreate this composer."""
        arguments = [argument for directory in self.directories for argument in ("-cd", str(directory))]
        if self.name != "train":
            arguments += ["-cn", self.name]
        if self.config_file:
            arguments.append(self.config_file.path)
            if foreign_targets(self.config_file.content):
                arguments.append("--trust")
        return arguments

    def config(self, overrides: Sequence[str]) -> Config:
        """Return the resolved and checked config of one run, for quoted `overrides`."""
        config, composition = self._resolve_job(overrides)
        config = check(self._create_run_config(config, composition, overrides))
        for key in DATA_PATHS:
            path = config["data"].get(key)
            if isinstance(path, str) and Path(path).is_absolute():
                require_path(Path(path))
        return _resolve_latest_run(config)

    def preview_config(self, overrides: Sequence[str]) -> Config:
        """Return what `config` does, and the `search` of a sweep. Data may be absent, and a required value `???`."""
        config, composition = self._resolve_job(overrides, allow_missing=True)
        search = _read_search(config, composition)
        config = self._create_run_config(config, composition, overrides)
        is_incomplete = "???" in flatten(config).values()
        config = normalize_targets(config) if is_incomplete else _resolve_latest_run(check(config))
        return config if search == Search() else config | {"search": asdict(search)}

    def get_search(self, overrides: Sequence[str]) -> tuple[Search, bool]:
        """Return the sweep settings for `overrides`, and whether `hydra.mode` asks for a sweep."""
        config, composition = self._resolve_job(overrides)
        return _read_search(config, composition), composition.root.hydra.mode == RunMode.MULTIRUN

    def get_selected_options(self, overrides: Sequence[str]) -> dict[str, str]:
        """Return Hydra's option for each group under `overrides`, including `kind`."""
        return _to_dict(self._get_composition(overrides).root.hydra.runtime.choices)

    def selects_recipe(self, overrides: Sequence[str]) -> bool:
        """Return whether `overrides`, or a config that they include, select a recipe instead of the default."""
        selections = [line for line in overrides if self.selects_group(parse(line))]
        return "recipe" in self.application.find_overriding_configs(selections)

    def has_launcher(self, overrides: Sequence[str]) -> bool:
        return self._get_composition(overrides).root.hydra.runtime.choices["hydra/launcher"] != "basic"

    def create_launcher(self, overrides: Sequence[str], job: Callable[[DictConfig], None]) -> Launcher:
        """Return the launcher that `overrides` select, which calls `job` with each job's config."""
        if self.config_file:  # the defaults may lack the file's keys
            overrides = [line for line in overrides if parse(line).is_hydra_override()]
        with self.translate_errors(overrides):
            return self.application.create_launcher(overrides, job)

    def find_missing_keys(self, overrides: Sequence[str], keys: Sequence[str]) -> list[str]:
        """Return those of the dotted `keys` that the config lacks with the groups that `overrides` select."""
        existing_keys = flatten(_to_dict(self._get_composition(overrides).job))
        return [key for key in keys if not any(f"{name}.".startswith(f"{key}.") for name in existing_keys)]

    def selects_group(self, override: Override) -> bool:
        """Return whether Hydra needs `override` while composing, as it does `model=vgg` but not `epochs=3`."""
        if override.is_hydra_override():
            return True
        return self.application.has_group(override.key_or_group) and not isinstance(override.value(), dict)

    def translate_errors(self, overrides: Sequence[str]) -> AbstractContextManager[None]:
        """Return a context that turns Hydra's errors about `overrides` into a `UsageError`."""
        return translate_hydra_errors(self.directories, lambda key: self._describe_unknown_key(key, overrides))

    def _create_run_config(self, config: Config, composition: Composition, overrides: Sequence[str]) -> Config:
        config.pop("search", None)
        config.pop("tuned", None)  # the optimizer has read its entry
        keys = {get_override_key(line) for line in overrides}
        if config.get("output") is None:
            modes = [mode for mode in ("run", "sweep") if f"hydra.{mode}.dir" in keys]
            config["output"] = composition.root.hydra[modes[0]].dir if modes else None
        file_has_time_limit = self.config_file and self.config_file.content.get("time_limit")
        if config.get("time_limit") and "epochs" not in keys and not file_has_time_limit:
            config["epochs"] = None  # a default number of epochs would cut the time short
        return {"choices": dict(composition.choices)} | config

    def _resolve_job(self, overrides: Sequence[str], allow_missing: bool = False) -> tuple[Config, Composition]:
        composition = self._get_composition(overrides)
        HydraConfig.instance().cfg = cast(Any, composition.root)  # for ${hydra:...}; set_config would copy it
        parsed_overrides = [parse(line) for line in overrides]
        value_overrides = [override for override in parsed_overrides if not self.selects_group(override)]
        job = copy.deepcopy(composition.job) if value_overrides else composition.job
        with self.translate_errors(overrides):
            reject_sweep_overrides(parsed_overrides)
            apply_overrides(job, value_overrides)
            config = OmegaConf.to_container(job, resolve=True, throw_on_missing=not allow_missing)
        return cast(Config, config), composition

    def _get_composition(self, overrides: Sequence[str]) -> Composition:
        """Composing is slow, so it is cached for each selection of groups."""
        selections = tuple(line for line in overrides if self.selects_group(parse(line)))
        if selections not in self._compositions:
            with self.translate_errors(selections):
                if self.config_file:
                    composition = self._compose_from_file(self.config_file, selections)
                else:
                    composition = self._compose_from_defaults(selections)
            OmegaConf.set_struct(composition.job, True)
            self._compositions[selections] = composition
        return self._compositions[selections]

    def _compose_from_defaults(self, selections: Sequence[str]) -> Composition:
        root, recipe = compose_with_recipe(self.application, selections, bool(self.directories))
        options = root.hydra.runtime.choices
        self._require_exact_case(options)
        job = OmegaConf.masked_copy(root, [str(key) for key in root if key != "hydra"])
        choices = {group: options[group] for group in GROUPS if group != "search" and options.get(group)}
        if recipe:
            choices["recipe"] = recipe
        return Composition(root, job, choices)

    def _compose_from_file(self, config_file: ConfigFile, selections: Sequence[str]) -> Composition:
        """Each selected group replaces its own section of the file, with its defaults for that data and model."""
        groups = [get_override_key(line) for line in selections if not parse(line).is_hydra_override()]
        for group in groups:
            if group not in SECTION_GROUPS:
                raise UsageError(
                    f"{group} sets defaults, and {config_file.path} already has every value. Override single keys "
                    f"such as epochs=5, or one of the groups {', '.join(SECTION_GROUPS)}."
                )
        content = dict(config_file.content)
        choices = dict(content.pop("choices"))
        inherited_selections = [
            f"{group}={choices[group]}"
            for group in ("data", "model")
            if groups and group not in groups and choices[group] in self.application.list_options(group)
        ]
        defaults = self._compose_from_defaults([*inherited_selections, NO_RECIPE, *selections])
        default_sections = _to_dict(defaults.job)
        sections = {key: default_sections.get(key, {}) for key in ("search", "tuned")} | escape_interpolations(content)
        for group in groups:
            sections[group] = default_sections.get(group)
        choices |= {group: option for group, option in defaults.choices.items() if group in groups}
        return Composition(defaults.root, OmegaConf.create(sections), choices)

    def _require_exact_case(self, options: DictConfig) -> None:
        """Reject model=ResNet on Windows and macOS too, where Hydra finds resnet.yaml for it."""
        for group in GROUPS:
            option = options.get(group)
            if option and option != option.lower() and "/" not in option:
                names = self.application.list_options(group)
                if option not in names:
                    raise UsageError(f"There is no {group} '{option}'. {suggest(option, names)}")

    def _describe_unknown_key(self, key: str, overrides: Sequence[str]) -> str:
        composition = self._get_composition([line for line in overrides if line.partition("=")[0] in GROUPS])
        if key.startswith("hydra."):
            known_keys = flatten(_to_dict(composition.root.hydra), "hydra.")
        else:
            known_keys = flatten(_to_dict(composition.job))
        settings = [name for name in known_keys if not name.startswith("tuned.")]
        return unknown_key(key, [*GROUPS, *settings], composition.choices)


def _to_dict(node: DictConfig) -> Config:
    return cast(Config, OmegaConf.to_container(node))


def _read_search(config: Config, composition: Composition) -> Search:
    search = check_value("search", config.get("search", {}), Search)
    space = dict(composition.root.hydra.sweeper.get("params") or {}) | flatten(search.get("space") or {})
    return Search(**search | {"space": space})


def _resolve_latest_run(config: Config) -> Config:
    start_path = config["model"].get("start_from")
    if start_path == str(Path.cwd() / "latest") and not Path(start_path).exists():
        config["model"]["start_from"] = str(locate("latest"))
    return config


@cache
def usual_config(data: str, model: str, optimizer: str, recipe: str = "none") -> Config:
    """Return the packaged `model` and `optimizer` sections for these options; or nothing, if one is the user's own."""
    with preserve_hydra_state(), suppress(MissingConfigException):
        overrides = [f"data={data}", f"model={model}", f"optimizer={optimizer}", f"recipe={recipe}"]
        config = HydraApplication(PACKAGED, [], "train").compose_config(overrides)
        return {group: OmegaConf.to_container(config[group], resolve=True) for group in ("model", "optimizer")}
    return {}
