"""A user's source that gives integer labels and images of any numeric type."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import trainer
from trainer.errors import UsageError
from trainer.schema import Image, Label

SOURCE = """
import numpy as np

from trainer.data.source import Source
from trainer.schema import Columns, Image


class Arrays(Source):
    gives = "image"

    def read(self, given, reading):
        with np.load(given) as arrays:
            yield Columns({"images": arrays["images"]}, {"label": arrays["labels"]} if reading.labelled else {})

    def fit_inputs(self, train, reading):
        return {"images": Image.fit(train.inputs["images"])}
"""
CONFIG = """# @package _global_
defaults:
  - override /model: mlp
  - override /kind: table

data:
  _target_: arrays.Arrays
  path: ???
"""


@pytest.mark.parametrize(
    ("shape", "dtype", "offset", "scale", "classes", "figures"),
    [
        ((8, 8, 3), np.float32, 0, 1, np.array([2, 10]), True),
        ((8, 8), np.float64, -0.003, 0.002, np.array([-1, 1], np.int8), False),
        ((8, 8, 1), np.uint16, 2000, 100, np.array([False, True]), False),
    ],
)
def test_it_trains_predicts_and_exports(shape, dtype, offset, scale, classes, figures):
    indices = np.arange(60) % 2
    levels = np.random.default_rng(0).uniform(0, 0.5, (60, *shape))
    levels[indices == 1, :4] += 0.5
    images = (offset + scale * levels).astype(dtype)
    np.savez("data.npz", images=images, labels=classes[indices])
    Path("arrays.py").write_text(SOURCE)
    Path("data").mkdir()
    Path("data/arrays.yaml").write_text(CONFIG)
    overrides = ["data=arrays", "data.path=data.npz", "epochs=10", f"figures={figures}", "device=cpu"]
    run = trainer.train(overrides, config_dir=".", quiet=True)
    predictions = run.predict("data.npz")
    assert predictions["prediction"].tolist() == [str(label) for label in classes[indices]]
    assert run.evaluate()["accuracy"] == 1
    run.export("model.onnx")
    inputs = {"images": np.float32(images).reshape(60, 8, 8, -1)}
    (probabilities,) = onnxruntime.InferenceSession("model.onnx").run(["probabilities"], inputs)
    assert probabilities.argmax(1).tolist() == indices.tolist()
    assert probabilities.max(1) == pytest.approx(predictions["confidence"].to_numpy(), abs=1e-3)


def test_float_images_are_standardised_without_rounding_or_clipping():
    images = np.random.default_rng(0).normal([5, -300], [0.5, 40], (300, 6, 6, 2))
    field = Image.from_json(Image.fit(images).to_json())
    expected = (2 * images - images.mean((0, 1, 2))) / images.std((0, 1, 2))
    actual = field.preprocessor()(field.encode(2 * images)).permute(0, 2, 3, 1)
    torch.testing.assert_close(actual, torch.from_numpy(expected).float(), atol=1e-2, rtol=1e-3)


def test_a_field_of_bytes_takes_floats_from_0_to_1_only():
    field = Image(1, 1, 3, [0.5], [0.5])
    assert field.encode(np.array([[[0, 0.2, 1]]])).flatten().tolist() == [0, 51, 255]
    with pytest.raises(UsageError, match="float64 from -1 to 1"):
        field.encode(np.array([[[-1.0, 0, 1]]]))


@pytest.mark.parametrize(
    ("images", "message"),
    [(np.zeros((4, 3, 8, 8)), "channels first"), (np.zeros((4, 64)), "shape"), (np.full((4, 8, 8), np.nan), "NaN")],
)
def test_malformed_images_are_refused(images, message):
    with pytest.raises(UsageError, match=message):
        Image.fit(images)


def test_an_image_of_height_3_is_not_taken_for_channels_first():
    assert Image.fit(np.zeros((4, 3, 8, 3), np.uint8)).shape == (3, 3, 8)


def test_integer_labels_are_classes_in_numeric_order():
    field = Label.fit("digit", np.array([10, 2, -1, 2]))
    assert field.classes == ["-1", "2", "10"]
    assert field.encode(np.array([10, -1, 2], np.int16)).tolist() == [2, 0, 1]
    assert field.encode(np.array(["10", 2], object)).tolist() == [2, 1]
    with pytest.raises(UsageError, match="The class '7' has no training examples"):
        field.encode(np.array([7]))
