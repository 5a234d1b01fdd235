"""The cache of decoded pixels, and files that can't be decoded."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from support import loaded, write_photos

from trainer.data.images import cache
from trainer.data.images.decode import BROKEN, Frame, decode_or_explain, read_header

PHOTOS = "data=folder", "data.path=photos", "data.size=16"
IMAGE_BYTE_COUNT = 16 * 16 * 3


def load_and_count_decodes():
    with mock.patch.object(cache, "load_image", wraps=cache.load_image) as load_image:
        return loaded(*PHOTOS).fingerprint, load_image.call_count


def test_only_a_changed_file_is_decoded_again():
    write_photos()
    fingerprint, decode_count = load_and_count_decodes()
    assert decode_count == 36
    assert load_and_count_decodes() == (fingerprint, 0)
    Image.new("RGB", (30, 20)).save("photos/red/red0.png")
    changed_fingerprint, decode_count = load_and_count_decodes()
    assert changed_fingerprint != fingerprint
    assert decode_count == 1
    assert len(list(Path("public").rglob("*.pixels"))) == 1


@pytest.mark.parametrize(
    ("suffix", "damage", "expected_decode_count"),
    [
        ("pixels", lambda content: content[:10] + bytes(IMAGE_BYTE_COUNT) + content[10 + IMAGE_BYTE_COUNT :], 2),
        ("pixels", lambda content: content[:-1] + bytes([content[-1] ^ 1]), 1),
        ("pixels", lambda content: content[: -3 * IMAGE_BYTE_COUNT], 3),
        ("index", lambda content: content[:200] + bytes(100) + content[300:], 36),
        ("index", lambda content: b"", 36),
        ("frame", lambda content: bytes(len(content)), 0),
    ],
)
def test_a_damaged_cache_is_repaired(suffix, damage, expected_decode_count):
    write_photos()
    fingerprint, _ = load_and_count_decodes()
    (file,) = Path("public").rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert load_and_count_decodes() == (fingerprint, expected_decode_count)
    assert load_and_count_decodes() == (fingerprint, 0)


def test_a_black_photo_is_not_taken_for_damage():
    write_photos()
    Image.new("RGB", (30, 20)).save("photos/red/black.png")
    fingerprint, _ = load_and_count_decodes()
    assert load_and_count_decodes() == (fingerprint, 0)


def test_a_damaged_avif_is_named_and_an_intact_one_is_used():
    write_photos()
    with Image.open("photos/red/red0.png") as image:
        image.rotate(90).save("photos/red/intact.avif")
    content = Path("photos/red/intact.avif").read_bytes()
    Path("photos/red/damaged.avif").write_bytes(content[: content.index(b"mdat") + 4].ljust(len(content), b"\0"))
    data = loaded(*PHOTOS)
    assert sum(data.sizes.values()) == 37
    assert data.reading.notes == [f"Left out ({BROKEN}): 1. See {Path('photos/red/damaged.avif').absolute()}."]


@pytest.mark.parametrize("error_type", [RuntimeError, KeyError, ZeroDivisionError, NotImplementedError])
def test_any_decoder_exception_is_reported_as_a_damaged_file(error_type):
    Image.new("RGB", (8, 8), "white").save("white.png")
    with mock.patch.object(PngImagePlugin.PngImageFile, "load", side_effect=error_type):
        pixels, problem = decode_or_explain(Path("white.png"), Frame(3, 4, 4))
    assert problem == BROKEN
    assert np.array_equal(pixels, np.zeros((4, 4, 3)))
    with mock.patch.object(PngImagePlugin.PngImageFile, "_open", side_effect=error_type):
        assert read_header(Path("white.png")) is None
