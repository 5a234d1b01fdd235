"""YAML for configs, in which `1e-3` is a number as it is for Hydra. PyYAML alone reads it as a string."""

import re
from typing import Any

import yaml

EXPONENT_NOTATION = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$")


class ConfigLoader(yaml.SafeLoader):
    """Reads a config that a user may have edited. It constructs no Python objects."""


class ConfigDumper(yaml.SafeDumper):
    """Quotes a string such as `1e3`, so that `ConfigLoader` reads it back as a string."""


for yaml_class in (ConfigLoader, ConfigDumper):
    yaml_class.add_implicit_resolver("tag:yaml.org,2002:float", EXPONENT_NOTATION, list("-+0123456789"))


def to_yaml(config: dict[str, Any]) -> str:
    """Serialise `config` in its key order."""
    return yaml.dump(config, Dumper=ConfigDumper, sort_keys=False, allow_unicode=True)
