"""The defaults of formats 1 and 2 that depended on the optimizer, for the remaining trials of their sweeps."""

from collections.abc import Mapping
from typing import Any

RECIPE_MODELS = ("resnet", "densenet", "vgg", "alexnet")
BUILTIN_OPTIMIZERS = ("sgd", "adam", "adamw", "rmsprop", "adagrad", "muon")
# By kind of data and model. Every optimizer received these values.
OPTIMIZER_SETTINGS = {
    "image/timm": {"lr": 2e-3},
    "series/linear": {"lr": 5e-3, "weight_decay": 0.0},
    "table/linear": {"lr": 0.03, "weight_decay": 0.0},
    "table/softmax": {"lr": 0.03, "weight_decay": 0.0},
    "text/huggingface": {"lr": 0.018, "weight_decay": 0.03},
    "text/linear": {"lr": 0.01, "weight_decay": 0.0},
    "text/mlp": {"lr": 1e-3},
    "text/softmax": {"lr": 0.01, "weight_decay": 0.0},
}


def get_released_overrides(options: Mapping[str, str], selects_recipe: bool) -> list[str]:
    """Return the overrides that restore a trial's released defaults, to be placed before its own.

    Args:
        options: The trial's option for each group, including `kind`.
        selects_recipe: Whether its command or its experiment selects a recipe, which may be `none`.
    """
    optimizer = options["optimizer"]
    settings = OPTIMIZER_SETTINGS.get(f"{options.get('kind')}/{options['model']}", {})
    restored = []
    if optimizer in BUILTIN_OPTIMIZERS:  # an experiment takes precedence over `tuned`, as it did over these
        restored = [f"++tuned.{optimizer}.{key}={value}" for key, value in settings.items()]
    elif not options.get("experiment"):
        restored = [f"++optimizer.{key}={value}" for key, value in settings.items()]
    has_recipe = options["data"] == "cifar10" and options["model"] in RECIPE_MODELS
    if has_recipe and not selects_recipe:
        restored.append(f"recipe={_select_recipe(options['model'], optimizer)}")
    return restored


def add_recipe_choice(config: dict[str, Any]) -> None:
    """Name the recipe in a `config` that did not save it, so that its run is grouped with equal later runs."""
    choices = config.get("choices", {})
    augmentation = config["data"].get("augment", {})
    has_recipe_values = augmentation.get("grown_at") == 0.88 or augmentation.get("grow") == 0.5
    if choices.get("data") == "cifar10" and choices.get("model") in RECIPE_MODELS and has_recipe_values:
        choices["recipe"] = _select_recipe(choices["model"], choices["optimizer"])


def _select_recipe(model: str, optimizer: str) -> str:
    if model in ("resnet", "densenet") or optimizer == "adamw":
        return f"cifar10/{model}"
    return "cifar10/wide_muon" if optimizer == "muon" else "growing"
