"""The whole of a photo reaches the model, whatever its aspect ratio."""

from pathlib import Path

import numpy as np
import pytest
import timm
from PIL import Image
from support import TINY_TIMM

import trainer
from trainer import schema
from trainer.data.images.decode import Frame, decode

RED = (255, 0, 0)
BLUE = (0, 0, 255)


def create_banner(width, height):
    """A grey image whose first tenth is red and whose last tenth is blue, along its longer side."""
    pixels = np.full((min(width, height), max(width, height), 3), 128, np.uint8)
    pixels[:, : pixels.shape[1] // 10] = RED
    pixels[:, -pixels.shape[1] // 10 :] = BLUE
    return Image.fromarray(pixels if width > height else pixels.transpose(1, 0, 2))


def find_timm_model(crop_mode):
    return next(name for name in timm.list_pretrained() if timm.get_pretrained_cfg(name).crop_mode == crop_mode)


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("size", [(480, 120), (50, 700), (400, 300)])
def test_a_pretrained_model_sees_both_ends(crop_mode, size):
    field = schema.Image.for_timm(find_timm_model(crop_mode))
    pixels = decode(create_banner(*size), Frame.of(field))
    line = pixels[field.height // 2] if size[0] > size[1] else pixels[:, field.width // 2]
    assert (tuple(line[0]), tuple(line[-1])) == (RED, BLUE)
    assert np.mean((line == RED).all(1)) == pytest.approx(0.1, abs=0.02)


def test_crop_mode_border_keeps_the_aspect_ratio_and_pads_with_the_mean():
    field = schema.Image.for_timm(find_timm_model("border"))
    pixels = decode(create_banner(480, 120), Frame.of(field))
    fill = [round(255 * mean) for mean in field.mean]
    assert np.mean((pixels[:, 0] == RED).all(1)) == pytest.approx(0.25, abs=0.01)
    assert pixels[0, 0].tolist() == pixels[-1, -1].tolist() == field.metadata()["fill"] == fill


def test_crop_mode_squash_is_a_plain_resize():
    field = schema.Image.for_timm(find_timm_model("squash"))
    banner = create_banner(480, 120)
    expected = banner.resize((field.width, field.height), Image.Resampling[field.filter.upper()])
    assert np.array_equal(decode(banner, Frame.of(field)), np.asarray(expected))


def test_a_field_saved_without_a_resize_mode_keeps_the_centre():
    field = schema.Image.from_json({"channels": 3, "height": 8, "width": 8, "mean": [0.5] * 3, "std": [0.5] * 3})
    assert (decode(create_banner(480, 120), Frame.of(field)) == 128).all()


@pytest.mark.parametrize(
    "model", [["model=mlp"], ["model=timm", f"model.name={TINY_TIMM}", "model.pretrained=false", "model.freeze=false"]]
)
def test_a_mark_at_one_end_is_learned_and_predicted(model):
    generator = np.random.default_rng(0)
    for label, color in (("red", RED), ("blue", BLUE)):
        Path("photos", label).mkdir(parents=True)
        for index in range(20):
            pixels = generator.integers(90, 160, (24, 120, 3), np.uint8)
            pixels[:, :24] = color
            Image.fromarray(pixels).save(f"photos/{label}/{index}.png")
    overrides = ["data=folder", "data.path=photos", "data.size=32", "epochs=15", "batch_size=8", "figures=false"]
    run = trainer.train([*overrides, *model, "device=cpu"], quiet=True)
    assert run.predict("photos")["prediction"].tolist() == ["blue"] * 20 + ["red"] * 20
