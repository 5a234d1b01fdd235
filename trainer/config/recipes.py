"""Decides whether a recipe applies. It was tuned as a whole, so selecting an optimizer or scheduler turns it off."""

from collections.abc import Sequence

from omegaconf import DictConfig

from trainer.config.catalog import PACKAGED
from trainer.config.hydra_internals import HydraApplication
from trainer.config.overrides import get_override_key
from trainer.errors import UsageError, suggest

TUNED_GROUPS = frozenset({"optimizer", "scheduler"})
NO_RECIPE = "recipe=none"


def compose_with_recipe(
    application: HydraApplication, selections: Sequence[str], has_user_configs: bool
) -> tuple[DictConfig, str | None]:
    """Return the composed config, and the name of the recipe in it or None.

    Args:
        application: Composes the config.
        selections: The command's group overrides. A recipe that they name always applies.
        has_user_configs: Whether the user's own files may select groups, or replace the primary config.
    """
    groups = {get_override_key(selection) for selection in selections}
    is_disabled = "recipe" not in groups and not TUNED_GROUPS.isdisjoint(groups)
    if is_disabled and not has_user_configs:  # the packaged primary config has the group, so one pass is enough
        return application.compose_config([*selections, NO_RECIPE]), None
    config = application.compose_config(selections)
    recipe = _get_recipe_name(config.hydra.runtime.choices)
    if recipe in (None, "none"):
        return config, None
    if not application.has_config(f"recipe/{recipe}"):
        if "recipe" in groups:  # Hydra ignores a missing option of an optional group
            raise UsageError(f"There is no recipe '{recipe}'. {suggest(recipe, _list_recipes())}")
        return config, None
    may_select_in_file = has_user_configs or "experiment" in groups
    if is_disabled or (may_select_in_file and _is_disabled_by_file(application, selections)):
        return application.compose_config([*selections, NO_RECIPE]), None
    return config, recipe


def _get_recipe_name(choices: DictConfig) -> str | None:
    """Hydra 1.3 records `recipe: cifar10/vgg`, and 1.4 `recipe/cifar10: vgg`."""
    paths = [f"{group!s}/{option}" for group, option in choices.items() if option]
    return next((path.removeprefix("recipe/") for path in paths if path.startswith("recipe/")), None)


def _is_disabled_by_file(application: HydraApplication, selections: Sequence[str]) -> bool:
    """Return whether an experiment or a primary config selects an optimizer or scheduler, and nothing a recipe."""
    config_paths = application.find_overriding_configs(selections)
    user_groups = {group for group, path in config_paths.items() if not (path or "").startswith(("model/", "data/"))}
    return "recipe" not in config_paths and not TUNED_GROUPS.isdisjoint(user_groups)


def _list_recipes() -> list[str]:
    directory = PACKAGED / "recipe"
    return sorted(path.relative_to(directory).with_suffix("").as_posix() for path in directory.rglob("*.yaml"))
