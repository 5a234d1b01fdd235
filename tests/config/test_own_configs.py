import re
from pathlib import Path

import numpy as np
import pytest
from support import REPOSITORY, TINY, command, config, import_onnxruntime, trained

import trainer
from trainer.errors import UsageError

CONFIG_DIRECTORIES = [Path()]


def write_file(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding=encoding)


@pytest.fixture
def documented_model():
    """The two files that the manual shows, each of which begins with its own name."""
    manual = (REPOSITORY / "docs/extending.md").read_text("utf-8")
    for text, name in re.findall(r"```\w+\n(# (tiny\.py|model/tiny\.yaml)\n.*?)```", manual, re.DOTALL):
        write_file(name, text)


def test_the_documented_model_trains_and_is_listed(documented_model):
    result = command("train", "-cd", ".", "model=tiny", "model.width=8", "epochs=1", "data.limit=200")
    assert "model     tiny, 170 parameters" in result.stderr
    assert "tiny" in command("trainer", "list", "-cd", ".").stdout


def test_a_user_models_settings_are_checked_by_their_annotations(documented_model):
    with pytest.raises(UsageError, match=r"model\.width must be a whole number above 0"):
        config("model=tiny", "model.width=0", folders=CONFIG_DIRECTORIES)


def test_a_missing_config_directory_flag_is_suggested(documented_model):
    with pytest.raises(UsageError, match=r"train -cd \. "):
        config("model=tiny")


def test_an_incompatible_model_lists_the_compatible_models(documented_model):
    write_file("tiny.py", Path("tiny.py").read_text("utf-8").replace('"image"', '"sound"'))
    with pytest.raises(UsageError, match=r"takes sound data.*Models that take it: airnet, alexnet"):
        config("model=tiny", folders=CONFIG_DIRECTORIES)


def test_a_wrong_output_shape_is_rejected_before_a_directory_is_created(documented_model):
    write_file("tiny.py", Path("tiny.py").read_text("utf-8").replace("schema.outputs", "3"))
    with pytest.raises(UsageError, match=r"\(2, 10\).*returned \(2, 3\)"):
        trained("model=tiny", folders=CONFIG_DIRECTORIES)
    assert not Path("outputs").exists()


def test_a_missing_file_or_class_is_named(documented_model):
    write_file("model/lost.yaml", "_target_: nowhere.Net")
    with pytest.raises(UsageError, match=r"no nowhere\.py"):
        config("model=lost", folders=CONFIG_DIRECTORIES)
    write_file("model/lost.yaml", "_target_: tiny.Tinny")
    with pytest.raises(UsageError, match="Did you mean 'Tiny'"):
        trained("model=lost", folders=CONFIG_DIRECTORIES)


def test_a_user_config_takes_precedence_over_the_packaged_config():
    write_file("model/resnet.yaml", "_target_: trainer.models.resnet.ResNet\ndepth: 56")
    assert config("model=resnet", folders=CONFIG_DIRECTORIES)["model"]["depth"] == 56


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("plus", ["", "+"])
def test_an_experiment_applies_with_or_without_a_bom(encoding, plus):
    write_file("experiment/mine.yaml", "# @package _global_\n# 實驗\nepochs: 7\noptimizer:\n  lr: 1e-3\n", encoding)
    resolved = config(f"{plus}experiment=mine", folders=CONFIG_DIRECTORIES)
    assert (resolved["epochs"], resolved["optimizer"]["lr"]) == (7, 0.001)


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("# @package _global_\nepoch: 7", "utf-8", "Did you mean 'epochs'"),
        ("epochs: 7", "utf-8", "@package _global_"),
        ("# @package _global_\nepochs: [", "utf-8", "line"),
        ("# @package _global_\n# 實驗\nepochs: 7", "big5", "UTF-8"),
    ],
)
def test_an_invalid_experiment_is_rejected(text, encoding, expected):
    write_file("experiment/mine.yaml", text, encoding)
    with pytest.raises(UsageError, match=expected):
        config("experiment=mine", folders=CONFIG_DIRECTORIES)


def test_a_torch_optimizer_needs_only_a_yaml_file():
    write_file("optimizer/radam.yaml", "_target_: torch.optim.RAdam\nlr: 0.05")
    history = trained(*TINY, "optimizer=radam", "epochs=4", folders=CONFIG_DIRECTORIES).history()
    assert history[-1]["val_loss"] < history[0]["val_loss"]


@pytest.fixture
def documented_source():
    manual = (REPOSITORY / "docs/extending.md").read_text("utf-8")
    for text in re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL):
        filename_match = re.search(r"^# (sounds\.py|waveform\.py|data/sounds\.yaml)$", text, re.MULTILINE)
        if filename_match:
            write_file(filename_match[1], text)
    write_file("notes.txt", "".join(f"{'AC'[n % 2]} {n % 2} {n} 1\n" for n in range(40)))
    return "data=sounds", "data.path=notes.txt"


def test_a_source_inherits_its_paths_and_their_checks(documented_source):
    assert config(*documented_source, folders=CONFIG_DIRECTORIES)["data"]["path"] == str(Path("notes.txt").absolute())
    for override, expected in (("+data.pth=1", "Did you mean 'data.path'"), ("model=lenet", "gives vector data")):
        with pytest.raises(UsageError, match=expected):
            config(*documented_source, override, folders=CONFIG_DIRECTORIES)


def test_a_model_takes_two_inputs_and_exports_both(documented_source):
    code = (
        Path("sounds.py").read_text("utf-8").replace("np.float32)}", 'np.float32), "first": lines[:, 1:2].astype("f")}')
    )
    write_file(
        "sounds.py", code.replace('{"samples": Waveform.fit(train.inputs["samples"])}', "fit_each(train.inputs)")
    )
    with Path("sounds.py").open("a") as file:
        file.write("def fit_each(inputs): return {name: Waveform.fit(array) for name, array in inputs.items()}")
    run = trainer.train([*documented_source, "epochs=2", "figures=false"], config_dir=".", quiet=True)
    onnxruntime = import_onnxruntime()
    run.export("two.onnx")
    samples = np.loadtxt("notes.txt", usecols=(1, 2, 3), dtype="f")
    (probabilities,) = onnxruntime.InferenceSession("two.onnx").run(None, {"samples": samples, "first": samples[:, :1]})
    np.testing.assert_allclose(probabilities.max(1), run.predict("notes.txt")["confidence"], atol=1e-5)


def test_annotations_are_parsed_and_never_executed():
    write_file("trap.py", "def make(schema, a: open('sprung', 'w'), b: list[int] | None, c: Literal['x', -1]): pass")
    write_file("model/trap.yaml", "_target_: trap.make\na: 1\nb: [1]\nc: -1")
    assert config("model=trap", folders=CONFIG_DIRECTORIES)["model"]["b"] == [1] and not Path("sprung").exists()
    with pytest.raises(UsageError, match=r"model\.b must be a list"):
        config("model=trap", "model.b=[x]", folders=CONFIG_DIRECTORIES)


def test_a_type_alias_in_a_models_module_is_checked():
    write_file(
        "aliased.py", "type Size = int | None\ntype Tree = list[Tree]\ndef make(schema, size: Size, tree: Tree): pass"
    )
    write_file("model/aliased.yaml", "_target_: aliased.make\nsize: 1\ntree: [[]]")
    assert config("model=aliased", folders=CONFIG_DIRECTORIES)["model"]["size"] == 1
    with pytest.raises(UsageError, match=r"model\.size must be a whole number or null"):
        config("model=aliased", "model.size=big", folders=CONFIG_DIRECTORIES)
