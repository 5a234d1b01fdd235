"""A run's config.yaml, and the output of `--cfg job`, train again."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support import REPOSITORY, TINY, assert_same_weights, in_process, with_faulty_model, write_table

import trainer
from trainer.run.folder import Run
from trainer.values import flatten

STORED_CONFIGS = sorted((REPOSITORY / "tests/formats").glob("[0-9]*/*/run/config.yaml"))


def print_config(*arguments):
    return yaml.safe_load(in_process("train", *arguments, "--cfg", "job").stdout)


def write_config(*arguments, path="job.yaml", encoding="utf-8"):
    Path(path).write_text(in_process("train", *arguments, "--cfg", "job").stdout, encoding)
    return path


def edit_config(path, **sections):
    content = yaml.safe_load(Path(path).read_bytes())
    Path(path).write_text(yaml.safe_dump(content | sections), "utf-8")


def load_weights(run_directory):
    return Run(Path(run_directory)).checkpoint("last")["model"]


def get_error(*arguments):
    return in_process("train", *arguments, status=2).stderr


def test_saved_and_printed_configs_give_the_original_weights():
    overrides = (*TINY, "seed=3", "optimizer=sgd", "output=original")
    write_config(*overrides)
    in_process("train", *overrides)
    assert Path("job.yaml").read_text("utf-8") == Path("original/config.yaml").read_text("utf-8")
    in_process("train", "original/config.yaml")
    (new_directory,) = Path("outputs").glob("*_mlp_fashion_sample")
    assert_same_weights(load_weights(new_directory), load_weights("original"))
    rerun = trainer.train(["job.yaml", "output=from_python"], quiet=True)
    assert rerun.path == Path("from_python").absolute()
    assert_same_weights(load_weights("from_python"), load_weights("original"))


def test_a_sweep_starts_from_a_config_and_resumes_without_the_file():
    write_config(*TINY)
    in_process("train", "-m", "job.yaml", "search=random", "search.trials=1", "seed=1,2", "output=sweep")
    Path("job.yaml").unlink()
    in_process("trainer", "resume", "sweep", "search.trials=2")
    trials = {Run(path).config()["seed"]: path for path in Path("sweep").glob("[01]")}
    assert sorted(trials) == [1, 2]
    assert [Run(path).config()["model"]["width"] for path in trials.values()] == [16, 16]


@pytest.mark.parametrize(
    "overrides",
    [
        ["data=cifar10"],
        ["experiment=resnet20_paper"],
        ["experiment=lenet_search"],
        ["time_limit=5m"],
        ["time_limit=5m", "epochs=3"],
        ["data=table", "data.path=absent.csv", "data.target=1e3"],
        ["data=folder"],
    ],
    ids=" ".join,
)
def test_a_printed_config_prints_itself(overrides):
    assert print_config(write_config(*overrides)) == print_config(*overrides)


def test_a_printed_sweep_keeps_its_search():
    assert print_config("experiment=lenet_search")["search"]["method"] == "tpe"
    assert "search" not in print_config()


@pytest.mark.parametrize("override", ["epochs=3", "optimizer.lr=0.5", "time_limit=1m", "data.path=houses.csv"])
def test_an_override_acts_as_on_the_original_command(override):
    overrides = ("data=table", "data.path=table.csv")
    assert print_config(write_config(*overrides), override) == print_config(*overrides, override)


def test_a_required_value_can_be_set_later():
    write_config("data=table")
    assert "data.path must be set" in get_error("job.yaml")
    assert print_config("job.yaml", "data.path=a.csv") == print_config("data=table", "data.path=a.csv")


@pytest.mark.parametrize("selection", ["optimizer=sgd", "scheduler=step", "model=alexnet", "data=mnist"])
def test_a_group_replaces_only_its_section(selection):
    group, option = selection.split("=")
    original_overrides = ("data=cifar10", "model=vgg")
    expected = print_config(write_config(*original_overrides, "optimizer.lr=0.5", "epochs=3"))
    expected[group] = print_config(*original_overrides, selection)[group]
    expected["choices"][group] = option
    result = in_process("train", "job.yaml", selection, "--cfg", "job")
    assert yaml.safe_load(result.stdout) == expected
    assert f"{group}.* from the chosen option; every other setting from job.yaml" in result.stderr


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("experiment=cifar10_fast", "experiment sets defaults"),
        ("recipe=none", "recipe sets defaults"),
        ("model.widht=3", "Did you mean 'model.width'"),
        ("optimizer=sdg", "Did you mean 'sgd'"),
        ("houses.csv", "set data.path"),
        ("--info", "Use --cfg job"),
    ],
)
def test_an_invalid_argument_beside_a_config_is_rejected(argument, expected):
    assert expected in get_error(write_config(*TINY), argument)


@pytest.mark.parametrize(("path", "encoding"), [("job.txt", "utf-8"), ("job.YML", "utf-16"), ("a.yaml", "utf-8-sig")])
def test_redirected_output_is_recognised(path, encoding):
    assert print_config(write_config("seed=7", path=path, encoding=encoding))["seed"] == 7


def test_an_edited_rate_may_use_exponent_notation():
    path = Path(write_config())
    path.write_text(path.read_text("utf-8").replace("lr: 0.03", "lr: 1e-3"), "utf-8")
    assert print_config(path)["optimizer"]["lr"] == 0.001


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name: ci\non: push\n" * 500, "not a complete config"),
        ("- a\n- b\n", "not a complete config"),
        ("", "not a complete config"),
        ("# @package _global_\nepochs: 3\n", "experiment=NAME"),
        ("epochs: [", "not plain YAML"),
        ("seed: !!python/object/apply:os.mkdir [created]", "not plain YAML"),
    ],
    ids=["workflow", "list", "empty", "experiment", "syntax", "tag"],
)
def test_other_yaml_is_rejected(text, expected):
    Path("other.yaml").write_text(text, "utf-8")
    assert expected in get_error("other.yaml")
    assert [path.name for path in Path().iterdir()] == ["other.yaml"]


@pytest.mark.parametrize(
    ("sections", "expected"),
    [({"epoch": 3}, "Did you mean 'epochs'"), ({"format": 99}, "Upgrade"), ({"choices": {}}, "choices.model")],
)
def test_an_invalid_edit_is_rejected(sections, expected):
    edit_config(write_config(), **sections)
    assert expected in get_error("job.yaml")


@pytest.mark.parametrize("name", ["${oc.env:HOME}", "open ${", r"a\${seed}", r"a\\${seed}\b"])
def test_an_interpolation_in_a_config_stays_text(name):
    data = print_config(write_config("data=table", "data.path=table.csv"))["data"]
    edit_config("job.yaml", data=data | {"target": name, "ignore": [name]})
    data = print_config("job.yaml", "--trust", "seed=1")["data"]
    assert [data["target"], *data["ignore"]] == [name, name]


def test_a_search_space_with_an_interpolation_needs_trust():
    edit_config(write_config(), search={"space": {"seed": "${oc.env:SEED},1"}})
    assert "--trust" in get_error("job.yaml")


def test_foreign_code_needs_trust(monkeypatch):
    in_process("train", *with_faulty_model(), "output=original")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "faulty.Faulty" in get_error("../original/config.yaml")
    with pytest.raises(trainer.UsageError, match="--trust"):
        trainer.train(["../original/config.yaml"])
    in_process("train", "../original/config.yaml", "--trust", "output=rerun")
    assert_same_weights(load_weights("rerun"), load_weights("../original"))
    assert str(Path.cwd().parent) in Run(Path("rerun")).origin()["code"]


def test_inspect_takes_a_config():
    write_table()
    write_config("data=table", "data.path=table.csv", "data.target=price", "model=mlp", "model.width=7")
    layers = json.loads(in_process("trainer", "inspect", "job.yaml", "--json").stdout)
    assert 7 in [layer["shape"][-1] for layer in layers]


@pytest.mark.parametrize("path", STORED_CONFIGS, ids=lambda path: "-".join(path.parts[-4:-2]))
def test_a_released_config_keeps_its_settings(path):
    shutil.copy(path, "renamed.yaml")
    saved = flatten(Run(path.parent).config() | {"output": None})
    printed = flatten(print_config("renamed.yaml"))
    assert {key for key in saved if printed[key] != saved[key]} <= {"data._target_", "model._target_"}


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_released_config_trains(version):
    stored_directory = REPOSITORY / "tests/formats" / version / "table"
    arguments = [str(stored_directory / "run/config.yaml"), f"data.path={stored_directory / 'data/table.csv'}"]
    summary = trainer.train(arguments, quiet=True).summary
    assert (summary["status"], summary["epochs"]) == ("finished", 3)
