"""Turns the path in `train houses.csv` into the overrides that it stands for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trainer.config.catalog import PACKAGED, list_option_names
from trainer.config.check import SHARED_SETTING_TYPES
from trainer.config.config_file import OVERRIDE
from trainer.config.overrides import ESCAPED_COMMA, parse, quote
from trainer.config.types import check_value
from trainer.errors import UsageError, cant_read, did_you_mean
from trainer.values import ParseOptions, load_yaml


def expand_path(typed: Sequence[str], sweep: bool = False) -> list[str]:
    """Return the words of a command, with `data` and `data.path` in place of a path among them."""
    paths = [word for word in typed if not OVERRIDE.match(word)]
    if not paths:
        return list(typed)
    for word in paths:
        _require_path(word)
    rest = [word for word in typed if word not in paths]
    keys = {word.partition("=")[0].lstrip("+"): word for word in rest}
    if len(paths) > 1 or "data.path" in keys:
        raise UsageError("Name one file or folder to train on. Others go in data.val_path and data.test_path.")
    chosen = [] if "data" in keys else [f"data={_choose_data(Path(paths[0]).expanduser(), keys)}"]
    escaped = paths[0].replace(",", ESCAPED_COMMA) if sweep else paths[0]
    return [*chosen, f"data.path={escaped}", *rest]


def _require_path(word: str) -> None:
    if (path := Path(word).expanduser()).exists():
        return
    groups = [group for group in ("model", "data", "optimizer", "experiment") if word in list_option_names(group)]
    hint = (
        f" Did you mean {groups[0]}={word}?"
        if groups
        else did_you_mean(path.name, (p.name for p in path.parent.glob("*")))
    )
    raise UsageError(f"'{word}' is not an override such as epochs=5, and there is no such file or folder.{hint}")


def _choose_data(path: Path, keys: dict[str, str]) -> str:
    """Return the likeliest option that has all the typed settings, since data.horizon, say, asks for a series."""
    from trainer.data.guess import guess_data  # which imports torch and pandas

    values = {
        key.removeprefix("data."): parse(quote(word, True)) for key, word in keys.items() if key.startswith("data.")
    }
    fixed = {name: override.value() for name, override in values.items() if not override.is_sweep_override()}
    spelling = check_value(
        "data", {name: fixed[name] for name in fixed.keys() & vars(ParseOptions()).keys()}, ParseOptions
    )
    targets: Any = fixed.get("target") or []
    try:
        guesses = guess_data(path, targets if isinstance(targets, list) else [targets], ParseOptions(**spelling))
    except OSError as error:
        raise UsageError(cant_read(error)) from None
    if {"model.text_encoder", "model.image_encoder"} & keys.keys() or keys.get("model") == "model=ensemble":
        return "table"  # which alone has that model
    own = {name.partition(".")[0] for name in values} - SHARED_SETTING_TYPES["data"].keys()
    return next((option for option in guesses if own <= _settings_of(option)), guesses[0])


def _settings_of(option: str) -> set[str]:
    return set(load_yaml((PACKAGED / "data" / f"{option}.yaml").read_bytes())["data"])
