"""Images of more than 8 bits, and the intensity range that is fitted on the training split."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import TINY_TIMM, assembled, assert_same_run, loaded, resumed, stopped_after, trained, write_photos

import trainer
from trainer.data.images.decode import Frame, decode
from trainer.data.images.intensity import fit_intensity_range, measure_extrema

PHOTOS = "data=folder", "data.path=photos"


def write_color_png(path, values):
    """Pillow can't write 16-bit colour."""
    height, width, _ = values.shape
    scanlines = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = struct.pack(">IIBBBBB", width, height, 16, 2, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(scanlines), b"IEND"
    body = b"".join((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + body)


def write_frames(root="photos", offset=100, scale=1, dtype=np.uint16, suffix="png", count=20):
    """Write values from `offset` to `offset + 150 * scale`, with the left or the right half brighter."""
    generator = np.random.default_rng(len(root))
    for label, region in (("left", np.s_[:, :8]), ("right", np.s_[:, 8:])):
        Path(root, label).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            levels = generator.integers(0, 80, (16, 16))
            levels[region] += 71
            levels[0, :2] = 0, 150
            path = f"{root}/{label}/{index}.{suffix}"
            if dtype == "rgb48":
                write_color_png(path, np.dstack([offset + levels * scale] * 3))
            else:
                Image.fromarray((offset + levels * scale).astype(dtype)).save(path)


@pytest.mark.parametrize(
    ("offset", "scale", "dtype", "suffix"),
    [
        (100, 1, np.uint16, "png"),
        (1950, 1, np.uint16, "tif"),
        (1950, 1, ">u2", "tif"),
        (300, 1, np.uint16, "pgm"),
        (0, 436, np.uint16, "png"),
        (-1000, 2, np.int32, "tif"),
        (290, 0.125, np.float32, "tif"),
        (1950, 1, "rgb48", "png"),
    ],
)
def test_the_range_of_the_training_images_becomes_the_range_of_bytes(offset, scale, dtype, suffix):
    write_frames("photos", offset, scale, dtype, suffix)
    data = loaded(*PHOTOS)
    assert data.schema.input.intensity_range == [offset, offset + 150 * scale]
    assert data.sizes == {"train": 28, "val": 6, "test": 6}
    assert data.reading.notes == []
    for split in (data.train, data.val, data.test):
        assert split.inputs[0][:, 0, :2, 0].unique(dim=0).tolist() == [[0, 255]]
        assert len(split.inputs[0].unique()) > 140


def test_held_out_images_do_not_change_the_range():
    write_frames()
    data = loaded(*PHOTOS)
    for path in [*data.val.columns.places, *data.test.columns.places]:
        with Image.open(path) as image:
            values = np.asarray(image) * 100
        Image.fromarray(values).save(path)
    changed_data = loaded(*PHOTOS)
    assert changed_data.schema.input == data.schema.input
    assert changed_data.test.inputs[0].min() == 255


def test_8_bit_images_are_not_stretched():
    write_frames(offset=50, dtype=np.uint8)
    data = loaded(*PHOTOS)
    assert data.schema.input.intensity_range is None
    assert data.train.inputs[0][0, 0, :2, 0].tolist() == [50, 200]


def test_one_16_bit_class_leaves_8_bit_photos_unchanged():
    write_photos()
    write_frames()
    data = loaded(*PHOTOS, "data.size=16")
    assert data.schema.input.intensity_range == [100, 250]
    for path, pixels in zip(data.train.columns.places, data.train.inputs[0], strict=True):
        assert np.array_equal(pixels, decode(path, Frame.of(data.schema.input)))


def test_uniform_frames_keep_their_order_and_are_not_copies():
    for index in range(40):
        Path("photos", "ab"[index // 20]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.full((8, 8), 1000 + index, np.uint16)).save(f"photos/{'ab'[index // 20]}/{index:02}.png")
    data = loaded(*PHOTOS)
    assert data.reading.notes == []
    assert (data.train.inputs[0][:, 0, 0, 0].int().diff() > 0).all()


def test_hot_pixels_and_a_saturated_frame_do_not_set_the_range_but_a_small_object_does():
    frames = np.random.default_rng(0).integers(100, 200, (60, 32, 32)).astype(np.uint16)
    frames[:, 5, 5] = 65535
    frames[0] = 65535
    low, high = fit_intensity_range(np.array([measure_extrema(frame) for frame in frames]))
    assert low == 100
    assert 199 <= high < 300
    frames[:, 10:12, 10:12] = 40000
    assert fit_intensity_range(np.array([measure_extrema(frame) for frame in frames]))[1] >= 40000


def test_nan_is_black():
    write_frames(dtype=np.float32, suffix="tif")
    Image.fromarray(np.full((16, 16), np.nan, np.float32)).save("nan.tif")
    assert not decode(Path("nan.tif"), Frame.of(loaded(*PHOTOS).schema.input)).any()


def test_a_pretrained_model_gets_the_range_too():
    write_frames()
    data = assembled(*PHOTOS, "model=timm", f"model.name={TINY_TIMM}", "model.pretrained=false", "data.size=16").data
    assert data.schema.input.intensity_range == [100, 250]
    assert (data.train.original or data.train).inputs[0][0, 0, :2, 0].tolist() == [0, 255]


def test_the_range_is_saved_and_used_to_resume_and_predict():
    write_frames(offset=1950)
    overrides = *PHOTOS, "model=mlp", "epochs=6", "batch_size=4", "data.augment.crop=0"
    with stopped_after(9):
        trained(*overrides, "output=run")
    assert_same_run(resumed("run"), trained(*overrides))
    model = trainer.load("run")
    predictions = model.predict("photos")
    assert predictions["prediction"].tolist() == ["left"] * 20 + ["right"] * 20
    assert model.evaluate()["accuracy"] == 1
    with Image.open("photos/left/0.png") as image:
        from_array = model.predict(np.asarray(image))
    assert from_array["confidence"][0] == pytest.approx(predictions["confidence"][0], abs=1e-4)
