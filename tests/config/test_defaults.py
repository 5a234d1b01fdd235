"""Which defaults a command gets. `released_defaults.json` has the training settings of format 2, by command."""

import json
from pathlib import Path

import pytest
from support import in_process

from trainer.config.catalog import list_option_names
from trainer.config.compose import Composer, usual_config
from trainer.errors import UsageError
from trainer.run.folder import Run
from trainer.run.yaml_format import to_yaml
from trainer.sweep.folder import Sweep
from trainer.values import flatten

RELEASED = json.loads(Path(__file__).with_name("released_defaults.json").read_bytes())
CHANGED_COMMANDS = [command for command in RELEASED["commands"] if "optimizer=" in command or "scheduler=" in command]
UNCHANGED_COMMANDS = [command for command in RELEASED["commands"] if command not in CHANGED_COMMANDS]
PATH_DATA = {f"data={name}" for name in ("folder", "table", "series", "text", "tagged", "corpus", "pairs")}


def split_command(command):
    overrides = command.split()
    return [*overrides, "data.path=."] if PATH_DATA.intersection(overrides) else overrides


def compose_settings(command, directories=()):
    return flatten(Composer(directories).config(split_command(command)))


def assert_released_settings(settings, command):
    expected = {key: value for key, value in RELEASED["common"].items() if key in settings}
    expected |= RELEASED["commands"][command]
    assert {key: settings[key] for key in expected} == expected


def write_yaml(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"# @package _global_\n{text}", "utf-8")


def compose_released_trial(fixed, point, version=2):
    """Return the settings of a remaining trial of a sweep that began in format `version`."""
    space = {"fixed": fixed, "axes": [{"key": key, "values": [value]} for key, value in point.items()]}
    content = {"format": version, "space": space, "search": {}, "home": ".", "folders": [], "name": "train"}
    Path("sweep.json").write_text(json.dumps(content | {"launcher": False}), "utf-8")
    Sweep.load(Path()).save()  # resuming rewrites the file in the current format
    composer = Composer([Path()])
    return flatten(composer.config(Sweep.load(Path()).get_trial_overrides(point, composer)))


@pytest.mark.parametrize("command", UNCHANGED_COMMANDS)
def test_the_default_optimizer_and_scheduler_keep_the_released_settings(command):
    assert_released_settings(compose_settings(command), command)


@pytest.mark.parametrize("command", ["data=cifar10 model=resnet", "data=cifar10 model=vgg", "data=folder", "data=text"])
def test_an_optimizer_changes_only_its_section(command):
    def compose_other_sections(override):
        settings = compose_settings(f"{command} {override}")
        return {key: value for key, value in settings.items() if "optimizer" not in key.split(".")}

    expected = compose_other_sections("recipe=none")
    for optimizer in list_option_names("optimizer"):
        assert compose_other_sections(f"optimizer={optimizer}") == expected


@pytest.mark.parametrize(
    ("command", "lr", "weight_decay"),
    [
        ("data=folder optimizer=sgd", 0.01, 5e-4),
        ("data=text optimizer=adam", 0.018, 0),
        ("data=text model=mlp optimizer=muon", 0.03, 0.05),
        ("data=table model=linear optimizer=adagrad", 0.3, 0),
        ("data=cifar10 model=vgg optimizer=sgd", 0.01, 5e-4),
    ],
)
def test_the_rate_suits_the_optimizer(command, lr, weight_decay):
    settings = compose_settings(command)
    assert (settings["optimizer.lr"], settings["optimizer.weight_decay"]) == (lr, weight_decay)


def test_a_users_optimizer_keeps_its_rate():
    write_yaml("optimizer/radam.yaml", "optimizer: {_target_: torch.optim.RAdam, lr: 0.7}")
    assert compose_settings("data=table model=linear optimizer=radam", [Path()])["optimizer.lr"] == 0.7


@pytest.mark.parametrize("directories", [[], [Path()]], ids=["packaged", "with -cd"])
@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("optimizer.lr=0.1 scheduler.warmup=0", "cifar10/resnet"),
        ("model=lenet", None),
        ("recipe=none", None),
        ("optimizer=muon", None),
        ("scheduler=multistep", None),
        ("recipe=cifar10/resnet optimizer=sgd", "cifar10/resnet"),
    ],
)
def test_a_recipe_applies_unless_an_optimizer_or_scheduler_is_selected(overrides, expected, directories):
    settings = compose_settings(f"data=cifar10 {overrides}", directories)
    assert settings.get("choices.recipe") == expected
    assert (settings["data.augment.crop"], settings["data.augment.grow"]) == ((1, 0.5) if expected else (2, None))


@pytest.mark.parametrize(
    ("defaults", "expected"),
    [
        ("{override /loss: cross_entropy}", "cifar10/resnet"),
        ("{override /scheduler: step}", None),
        ("{override /optimizer: sgd}, {override /recipe: growing}", "growing"),
    ],
)
def test_an_experiments_selection_counts_as_the_users(defaults, expected):
    write_yaml("experiment/mine.yaml", f"defaults: [{defaults}]")
    assert compose_settings("data=cifar10 experiment=mine", [Path()]).get("choices.recipe") == expected


def test_an_unknown_recipe_is_rejected():
    with pytest.raises(UsageError, match="Did you mean 'cifar10/resnet'"):
        compose_settings("recipe=cifar10/resnt")


def test_the_header_names_the_recipe():
    result = in_process("train", "model=airnet", "recipe=growing", "data.limit=20", "epochs=1", "figures=false")
    assert "recipe    growing\n" in result.stderr


def test_advice_compares_with_the_recipes_rate():
    assert usual_config("cifar10", "resnet", "muon", "cifar10/resnet")["optimizer"]["lr"] == 0.058
    assert usual_config("cifar10", "resnet", "muon")["optimizer"]["lr"] == 0.03


@pytest.mark.parametrize("command", [*CHANGED_COMMANDS, "data=cifar10 model=resnet recipe=none"])
def test_a_released_sweep_keeps_its_defaults(command):
    data, *selections = command.split()
    point = dict(selection.split("=") for selection in selections)
    assert_released_settings(compose_released_trial(split_command(data), point), command)


def test_a_released_sweeps_experiment_and_overrides_keep_their_precedence():
    write_yaml("experiment/mine.yaml", "optimizer: {lr: 0.7}")
    fixed = split_command("data=text experiment=mine optimizer.weight_decay=0.2")
    settings = compose_released_trial(fixed, {"optimizer": "sgd"})
    assert (settings["optimizer.lr"], settings["optimizer.weight_decay"]) == (0.7, 0.2)


def test_a_format_1_sweep_gets_no_recipe():
    assert compose_released_trial(["data=cifar10"], {"optimizer": "sgd"}, version=1)["data.augment.grow"] is None


def test_a_released_run_has_the_choices_of_an_equal_new_run():
    config = Composer().config(["data=cifar10"])
    released_choices = {group: option for group, option in config["choices"].items() if group != "recipe"}
    Path("config.yaml").write_text(to_yaml(config | {"format": 2, "choices": released_choices}), "utf-8")
    assert Run(Path()).config()["choices"] == config["choices"]
