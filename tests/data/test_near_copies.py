"""Recompressed and resized copies stay in one split, and photos that are only similar don't have to."""

import io
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from support import loaded

from trainer.data.builtin.public import SAMPLE
from trainer.data.images import near_copies
from trainer.data.images.near_copies import SIGNATURE_LENGTH, compute_signature, group_near_copies

PHOTOS = "data=folder", "data.path=photos"


def create_picture(seed, size=(96, 64)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)).resize(size)


def recompress_image(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def group_images(images):
    return group_near_copies(np.array([compute_signature(image, None) for image in images]))


def write_copies():
    for index in range(30):
        directory = Path("photos", "ab"[index % 2])
        directory.mkdir(parents=True, exist_ok=True)
        picture = create_picture(index)
        picture.save(directory / f"{index}-original.png")
        picture.save(directory / f"{index}-recompressed.jpg", quality=40)
        picture.resize((48, 32)).save(directory / f"{index}-resized.webp")


def get_picture_ids(split):
    return [path.name.partition("-")[0] for path in split.columns.places]


def test_copies_stay_in_one_split_whatever_the_size():
    write_copies()
    data = loaded(*PHOTOS)
    train, val, test = (set(get_picture_ids(split)) for split in (data.train, data.val, data.test))
    assert (len(train), len(val), len(test)) == (22, 4, 4)
    assert data.sizes == {"train": 66, "val": 12, "test": 12}
    assert len(set(data.train.columns.digests)) == 66
    assert set(get_picture_ids(loaded(*PHOTOS, "data.size=8").test)) == test


def test_copies_stay_in_one_fold_of_an_ensemble():
    write_copies()
    data = loaded(*PHOTOS, "model=timm", "model.members=3")
    folds = data.val.inputs[-1].int().argmax(1).tolist()
    assert len(set(zip(get_picture_ids(data.val), folds, strict=True))) == 26


def test_a_near_copy_of_a_test_photo_is_not_trained_on():
    write_copies()
    Path("held_out/a").mkdir(parents=True)
    create_picture(0).resize((192, 128)).save("held_out/a/0.jpg")
    data = loaded(*PHOTOS, "data.test_path=held_out")
    assert {*get_picture_ids(data.train), *get_picture_ids(data.val)} == set(map(str, range(1, 30)))


def test_copies_are_found_across_the_leaves_of_the_search_tree():
    pictures = [create_picture(seed, (48, 48)) for seed in range(600)]
    set_ids = group_images([*pictures, *(recompress_image(picture, 60) for picture in pictures)])
    assert set_ids.tolist() == [*range(600), *range(600)]


def test_the_comparisons_grow_linearly():
    signatures = np.random.default_rng(0).normal(100, 30, (4000, SIGNATURE_LENGTH)).astype(np.float32)
    with mock.patch.object(near_copies, "_compute_distances", wraps=near_copies._compute_distances) as compute:
        assert group_near_copies(signatures).tolist() == list(range(4000))
    assert sum(len(call.args[0]) ** 2 for call in compute.call_args_list) <= 4000 * 1024


def create_moving_object():
    for position in range(80):
        frame = create_picture(0)
        frame.paste("white", (position, 20, position + 12, 32))
        yield frame


def create_plain_colors():
    return (Image.new("RGB", (32, 32), (100 + level, 90, 80)) for level in [0, 1, 40, 42, 80, *range(100, 140)])


def create_fading_picture():
    return (Image.blend(create_picture(0), create_picture(1), step / 60) for step in range(61))


def create_noisy_stripes():
    stripes = np.tile(np.arange(64) // 8 % 2 * 150, (64, 1))
    noise = np.random.default_rng(0).integers(0, 90, (40, 64, 64))
    return (Image.fromarray((noise[i] + (stripes if i % 2 else stripes.T)).astype(np.uint8)) for i in range(40))


def load_garments():
    with np.load(SAMPLE) as sample:
        return map(Image.fromarray, sample["test_images"][..., 0])


@pytest.mark.parametrize(
    "create_images",
    [create_moving_object, create_plain_colors, create_fading_picture, create_noisy_stripes, load_garments],
)
def test_similar_photos_are_not_chained(create_images):
    set_ids = group_images(create_images())
    assert np.bincount(set_ids).max() <= 3  # frames that are one pixel apart may be a set
    assert len(set(set_ids)) >= 0.95 * len(set_ids)
