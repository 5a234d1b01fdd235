"""Every use of a private part of Hydra. `tests/test_internals.py` fails when a release moves one."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from hydra import version
from hydra._internal import utils
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig


class UserConfigSource(FileConfigSource):
    """A directory of configs in which the BOM that Windows editors write doesn't hide `# @package`."""

    @staticmethod
    def scheme() -> str:
        return "folder"

    def load_config(self, config_path: str) -> ConfigResult:
        result = super().load_config(config_path)
        text = Path(self.path, self._normalize_file_name(config_path)).read_text(encoding="utf-8-sig")
        return replace(result, header=self._get_header_dict(text))


class HydraApplication:
    """Hydra's private application object, behind the operations that train needs.

    Args:
        packaged_directory: The built-in configs.
        user_directories: Searched before the built-in configs.
        config_name: The primary config.
    """

    def __init__(self, packaged_directory: Path, user_directories: Sequence[Path], config_name: str) -> None:
        # Selects the installed Hydra's defaults. Hydra 1.4 warns about the public `version.setbase`.
        version.VersionBase.instance().setbase(version._get_version(version.__version__))
        search_path = utils.create_config_search_path(f"file://{packaged_directory}")
        SourcesRegistry.instance().register(UserConfigSource)
        for directory in user_directories:
            search_path.prepend("user", f"folder://{directory}")
        self._loader = ConfigLoaderImpl(search_path)
        self._hydra = Hydra("train", self._loader)
        self._config_name = config_name

    def compose_config(self, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        """Return the unresolved config for `overrides`, with its `hydra` node."""
        return self._hydra.compose_config(self._config_name, list(overrides), mode)

    def find_overriding_configs(self, overrides: Sequence[str]) -> dict[str, str | None]:
        """Return the config that overrides each group, such as `model/resnet`, or None for the command line."""
        defaults = self._loader.compute_defaults_list(self._config_name, list(overrides), RunMode.RUN)
        return {group: entry.containing_config_path for group, entry in defaults.overrides.override_metadata.items()}

    def has_group(self, group: str) -> bool:
        return self._loader.repository.group_exists(group)

    def has_config(self, config_path: str) -> bool:
        return self._loader.repository.config_exists(config_path)

    def list_options(self, group: str) -> list[str]:
        return self._loader.get_group_options(group)

    def bind_override(self, override: Override) -> None:
        """Let `override` list a group's options, which `glob()` needs."""
        override.config_loader = self._loader

    def print_config(self, overrides: list[str], scope: str, package: str | None, resolve: bool) -> None:
        """Print what Hydra's `--cfg SCOPE`, `--package` and `--resolve` do."""
        self._hydra.show_cfg(self._config_name, overrides, scope, package, resolve)

    def print_info(self, topic: str, overrides: list[str]) -> None:
        self._hydra.show_info(topic, self._config_name, overrides)

    def print_help(self, parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
        self._hydra.hydra_help(self._config_name, parser, arguments)

    def run_shell_completion(self, overrides: list[str], parser: argparse.ArgumentParser) -> None:
        """Complete with `parser`. Hydra 1.3 can't build its own on Python 3.14: a `help` is not a string."""
        original_get_args = utils.get_args
        utils.get_args = lambda args=None: parser.parse_known_intermixed_args(args)[0]
        try:
            self._hydra.shell_completion(self._config_name, overrides)
        finally:
            utils.get_args = original_get_args

    def create_launcher(self, overrides: Sequence[str], job: Callable[[DictConfig], None]) -> Launcher:
        """Return the launcher that `overrides` select, which calls `job` with each job's config."""
        config = self.compose_config(overrides, RunMode.MULTIRUN)
        return Plugins.instance().instantiate_launcher(HydraContext(self._loader, Callbacks(config)), job, config)


def reject_sweep_overrides(overrides: list[Override]) -> None:
    ConfigLoaderImpl.validate_sweep_overrides_legal(overrides, RunMode.RUN, from_shell=True)


def set_values(config: DictConfig, overrides: list[Override]) -> None:
    ConfigLoaderImpl._apply_overrides_to_config(overrides, config)
