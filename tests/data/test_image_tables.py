"""Images that a table names, with any targets and any further columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from support import TINY_TIMM, in_process, loaded, serve_tiny_models, trained, write_photos

import trainer
from trainer.errors import UsageError
from trainer.training.bare_path import expand_path

TABLE = "data=folder", "data.path=images.csv"
ROW_COUNT = 120


def write_images(colors, directory="images"):
    Path(directory).mkdir()
    generator = np.random.default_rng(0)
    for index, color in enumerate(colors):
        pixels = color + generator.integers(0, 60, (8, 8, 3))
        PIL.Image.fromarray(pixels.astype(np.uint8)).save(f"{directory}/pet{index:03}.png")
    return [f"{directory}/pet{index:03}.png" for index in range(len(colors))]


def write_pets():
    """The label depends on both the image and the age. The IDs have no extension."""
    generator = np.random.default_rng(1)
    is_bright = generator.random(ROW_COUNT) < 0.5
    ages = generator.choice([1, 2, 3, 12, 13, 14], ROW_COUNT)
    ids = [Path(path).stem for path in write_images(150 * is_bright)]
    labels = np.char.add(np.where(is_bright, "bright ", "dark "), np.where(ages > 7, "old", "young"))
    frame = pd.DataFrame({"id": ids, "age": ages, "label": labels})
    frame.to_csv("images.csv", index=False)
    return frame


def train_model(*overrides):
    return trainer.load(trained(*TABLE, "data.augment.crop=0", *overrides).path)


def test_a_numeric_target_is_a_regression():
    scores = np.random.default_rng(0).integers(10, 76, ROW_COUNT) / 2
    pd.DataFrame({"file": write_images(5 * scores), "score": scores}).to_csv("images.csv", index=False)
    model = train_model("model=mlp", "epochs=15")
    assert model.summary["test"]["r2"] > 0.9
    assert model.evaluate("images.csv")["r2"] > 0.9
    with pytest.raises(UsageError, match="Name a table"):
        model.evaluate(".")


def test_several_targets():
    flags = np.random.default_rng(0).integers(0, 2, (ROW_COUNT, 3))
    frame = pd.DataFrame(flags, columns=["red", "green", "blue"]).assign(file=write_images(150 * flags))
    frame.to_csv("images.csv", index=False)
    assert expand_path(["images.csv", "data.target=[red,green,blue]"])[0] == "data=folder"
    rows = train_model("data.target=[red,green,blue]", "model=mlp", "epochs=5").predict("images.csv")
    np.testing.assert_array_equal(rows.filter(like="/prediction").astype(int), flags)


@pytest.mark.parametrize("model_overrides", [["model=softmax"], ["model=timm", f"model.name={TINY_TIMM}"]])
def test_images_and_columns_are_inputs_together(model_overrides, monkeypatch):
    serve_tiny_models(monkeypatch)
    frame = write_pets()
    assert expand_path(["images.csv", "data.target=label"])[0] == "data=folder"
    model = train_model("data.target=label", "data.size=8", "epochs=60", "optimizer.lr=0.02", *model_overrides)
    rows = model.predict("images.csv")
    assert rows["id"].tolist() == frame["id"].tolist()
    assert (rows["prediction"].str[-3:] == frame["label"].str[-3:]).mean() > 0.95
    assert (rows["prediction"].str[:4] == frame["label"].str[:4]).mean() > 0.8
    in_process("trainer", "explain", model.path)
    in_process("trainer", "export", model.path, "-o", "model.onnx")
    with pytest.warns(UserWarning, match="also takes a table's columns"):
        assert "count as missing: age" in model.predict("images/pet000.png")["problem"][0]


def test_columns_are_left_out_with_the_reason():
    frame = write_pets()
    assert "model=timm" in loaded(*TABLE, "data.target=label", "model=resnet").reading.left_out["age"]
    frame.assign(label_id=pd.factorize(frame["label"])[0]).to_csv("images.csv", index=False)
    assert loaded(*TABLE, "data.target=label", "model=mlp").reading.left_out == {"label_id": "restates label"}


@pytest.mark.parametrize("is_trained_on_table", [True, False])
def test_a_table_of_images_gets_a_prediction_for_each_row(is_trained_on_table):
    write_photos()
    paths = sorted(Path("photos").glob("*/*"))
    frame = pd.DataFrame({"image": paths, "colour": [path.parent.name for path in paths]})
    frame.to_csv("images.csv", index=False)
    model = train_model("model=mlp", "epochs=5", f"data.path={'images.csv' if is_trained_on_table else 'photos'}")
    pd.DataFrame({"image": [paths[0], "photos/lost.png", paths[-1]]}).to_csv("test.csv", index=False)
    rows = model.predict("test.csv")
    assert rows["prediction"].fillna("").tolist() == ["blue", "", "red"] and rows["problem"][1] == "no such image"
    assert model.evaluate("images.csv") == model.evaluate("photos")


@pytest.mark.parametrize("option", ["folder", "table"])
def test_several_images_in_a_cell_are_refused_by_name(option):
    paths = write_images([0] * 24)
    cells = [f"{front};{back}" for front, back in zip(paths, paths[::-1], strict=True)]
    pd.DataFrame({"files": cells, "label": ["a", "b"] * 12}).to_csv("images.csv", index=False)
    with pytest.raises(UsageError, match=r"pet023\.png' in column 'files' names several images"):
        loaded(
            f"data={option}",
            "data.path=images.csv",
            "data.target=label",
            f"model={'mlp' if option == 'folder' else 'ensemble'}",
        )


def test_a_file_name_with_two_extensions_is_one_image():
    paths = [Path(path).rename(f"{path} copy.png") for path in write_images([0, 150] * 12)]
    pd.DataFrame({"file": paths, "label": ["a", "b"] * 12}).to_csv("images.csv", index=False)
    assert sum(loaded(*TABLE).sizes.values()) == 24
