"""Rewrites Hydra's errors for users who don't know Hydra."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml
from hydra.errors import HydraException, MissingConfigException
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from trainer.errors import UsageError, suggest


@contextmanager
def translate_hydra_errors(
    config_directories: Sequence[Path], describe_unknown_key: Callable[[str], str]
) -> Iterator[None]:
    """Turn whatever Hydra raises about a config into a `UsageError`.

    Args:
        config_directories: The user's config directories.
        describe_unknown_key: Returns the message for a dotted key that the config lacks.
    """
    try:
        yield
    except MissingConfigException as error:
        raise UsageError(_describe_missing_option(error)) from None
    except MissingMandatoryValue as error:
        raise UsageError(f"{error.full_key} must be set: add {error.full_key}=... to the command.") from None
    except UnicodeDecodeError:
        raise UsageError(f"A YAML file in {config_directories[0]} is not UTF-8. Save it as UTF-8.") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        unknown_key = re.match(r"Could not override '([^']+)'\.\s+To append", str(error))
        raise UsageError(describe_unknown_key(unknown_key[1]) if unknown_key else _describe_error(error)) from None


def _describe_missing_option(error: MissingConfigException) -> str:
    group, _, option = (error.missing_cfg_file or "").rpartition("/")
    if not group:
        return str(error).partition("\nConfig search path")[0].strip()
    for directory in (".", "configs", "conf"):
        if Path(directory, group, f"{option}.yaml").is_file():
            return f"To use {Path(directory, group, option)}.yaml, add its config directory: train -cd {directory} ..."
    return f"There is no {group} '{option}'. {suggest(option, error.options or [])}"


def _describe_error(error: Exception) -> str:
    message = str(error)
    ambiguous_override = re.match(r"Ambiguous value for argument '(.*)'", message)
    if ambiguous_override:
        return f"{ambiguous_override[1]} gives several values. Add -m to sweep over them, or write a list as [a,b]."
    return f"{message}: {error.__cause__}".partition("\n    full_key")[0] if error.__cause__ else message
