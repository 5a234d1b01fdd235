from pathlib import Path

import pytest
from support import config

from trainer.config.catalog import GROUPS, list_option_names
from trainer.errors import UsageError


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("optimizer.lrr=1", "Did you mean 'optimizer.lr'"),
        ("+optimizer.lrr=1", "Did you mean 'optimizer.lr'"),
        ("+lrr=1", "Did you mean 'optimizer.lr'"),
        ("lr=1", "Did you mean 'optimizer.lr'"),
        ("modle=vgg", "Did you mean 'model'"),
        ("epoch=3", "Did you mean 'epochs'"),
        ("model=resent", "Did you mean 'resnet'"),
        ("model=ResNet", "Did you mean 'resnet'"),
        ("data=cifar", "Did you mean 'cifar10'"),
        ("epochs=abc", "epochs must be auto, a whole number above 0 or null, not 'abc'"),
        ("epochs=0", "epochs must be"),
        ("epochs=1.5", "epochs must be"),
        ("epochs=true", "epochs must be"),
        ("optimizer.lr=-1", "optimizer.lr must be a number above 0"),
        ("optimizer.lr=nan", "optimizer.lr must be"),
        ("optimizer=adam optimizer.betas=[0.9]", "two numbers"),
        ("early_stopping.monitor=acc", "Did you mean 'accuracy'"),
        ("model=resnet model.depth=21", "20, 32, 56"),
        ("model=mlp model.activation=rleu", "Did you mean 'relu'"),
        ("model=mlp model.dropout=1.5", "from 0 to below 1"),
        ("model=lenet model.depth=3", "model=lenet has: "),
        ("data.augment.crop=-1", "data.augment.crop must be"),
        ("device=cuad", "Did you mean 'cuda'"),
        ("precision=fp64", "precision must be"),
        ("epochs=1,2", "Add -m"),
        ("resnet", "Write key=value"),
        ("~epochs", "epochs must be set"),
        ("epochs=${nothing}", "nothing"),
    ],
)
def test_an_invalid_override_is_rejected_with_a_hint(overrides, expected):
    with pytest.raises(UsageError) as error_info:
        config(*overrides.split())
    assert expected in str(error_info.value)


@pytest.mark.parametrize("group", ["model", "optimizer", "scheduler", "early_stopping", "experiment"])
def test_every_packaged_option_is_valid(group):
    assert group in GROUPS
    for option in list_option_names(group):
        try:
            assert config(f"{group}={option}")["choices"][group] == option
        except UsageError as error:
            assert "Models that take it" in str(error) or "must be set" in str(error)


def test_data_selects_the_default_model_and_the_model_the_optimizer():
    choices = config("data=cifar10")["choices"]
    assert (choices["model"], choices["optimizer"]) == ("resnet", "muon")
    assert config("data=cifar10", "model=vgg")["choices"]["optimizer"] == "adamw"


def test_an_override_takes_precedence_over_a_preset():
    assert config("model=softmax", "data=cifar10")["data"]["augment"]["crop"] == 0
    overridden = config("model=softmax", "data=cifar10", "data.augment.crop=3", "epochs=2", "optimizer=sgd")
    assert (overridden["data"]["augment"]["crop"], overridden["epochs"], overridden["optimizer"]["lr"]) == (3, 2, 0.05)


@pytest.mark.parametrize("name", ["資料 (1)", "lr=0.1/best", "price ($)", "2024", "007", "a,b", "it's #1 & [x]", "1e3"])
def test_a_path_needs_no_hydra_quoting(name):
    assert config(f"output={name}")["output"] == str(Path.cwd() / name)


def test_the_home_directory_is_expanded():
    assert config("data=mnist", "data.root=~/data")["data"]["root"] == str(Path.home() / "data")


def test_a_metric_may_be_named_as_in_metrics_csv():
    assert config("early_stopping.monitor=val_loss")["early_stopping"]["monitor"] == "loss"
