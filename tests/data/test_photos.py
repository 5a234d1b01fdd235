import shutil
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import assert_same_run, loaded, resumed, stopped_after, trained, write_photos

from trainer.data.images.decode import Frame, decode
from trainer.data.images.on_disk import OnDisk
from trainer.errors import UsageError

PHOTOS = "data=folder", "data.path=photos", "data.size=16"


def total(data):
    return len(data.train) + len(data.val) + len(data.test)


def test_junk_is_neither_class_nor_example_and_case_does_not_matter():
    write_photos()
    for junk in (".ipynb_checkpoints/a.png", "__MACOSX/red/a.png", "red/._a.jpg", "red/Thumbs.db", "LICENSE.txt"):
        Path("photos", junk).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("photos/red/red0.png", Path("photos", junk))
    Path("photos/red/red1.png").rename("photos/red/red1.PNG")
    data = loaded(*PHOTOS)
    assert (data.schema.targets[0].classes, total(data), data.reading.notes) == (["blue", "green", "red"], 36, [])


def test_given_splits_map_labels_by_name():
    write_photos("photos/Train", ("a", "b", "c"))
    write_photos("photos/val", ("A", "c"), 3)
    data = loaded(*PHOTOS)
    assert data.val.targets[0].tolist() == [0, 0, 0, 2, 2, 2] and len(data.train) + len(data.test) == 36
    write_photos("photos/val", ("cc",), 1)
    with pytest.raises(UsageError, match="'cc' has no training examples"):
        loaded(*PHOTOS)


def test_a_class_may_be_called_train():
    write_photos(classes=("train", "car", "貓"))
    assert loaded(*PHOTOS).schema.targets[0].classes == ["car", "train", "貓"]


@pytest.mark.parametrize("spell", [lambda p: str(p), lambda p: str(p).replace("/", "\\"), lambda p: p.stem])
def test_a_table_of_file_names_gives_the_same_data(spell):
    write_photos()
    lines = [f"{path.parent.name};{spell(path)}" for path in sorted(Path("photos").glob("*/*"))]
    Path("labels.csv").write_text("\n".join(["kind;file", *lines]), "utf-8-sig")
    assert loaded(*PHOTOS, "data.path=labels.csv").fingerprint == loaded(*PHOTOS).fingerprint


def test_broken_images_are_named_skipped_and_counted():
    write_photos()
    Path("photos/red/empty.jpg").touch()
    Path("photos/red/cut.png").write_bytes(Path("photos/red/red0.png").read_bytes()[:400])
    for _ in ("decoded", "cached"):
        data = loaded(*PHOTOS)
        assert total(data) == 36 and all(part in data.reading.notes[0] for part in (": 2", "empty.jpg", "cut.png"))


def test_copies_of_a_photo_stay_in_one_split():
    write_photos()
    for path in list(Path("photos").glob("*/*")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    data = loaded(*PHOTOS)
    train, val, test = ({image.numpy().tobytes() for image in s.inputs[0]} for s in (data.train, data.val, data.test))
    assert total(data) == 72 and not (train & val or train & test or val & test)


def test_an_image_past_the_limit_is_refused_from_its_header():
    write_photos()
    png = bytearray(Path("photos/red/red0.png").read_bytes())
    png[16:24] = struct.pack(">II", 30_000, 30_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    Path("photos/red/huge.png").write_bytes(png)
    with pytest.raises(UsageError, match=r"huge\.png has 30000x30000"):
        loaded(*PHOTOS)


@pytest.mark.parametrize("mode", ["RGB", "P", "RGBA", "CMYK", "L", "I;16", "rotated"])
def test_every_colour_mode_comes_out_upright_and_in_its_colours(mode):
    pixels = np.full((32, 32, 3), 255, np.uint8)
    pixels[:16] = 102 if mode in ("L", "I;16") else (204, 51, 0)
    image, path, options = Image.fromarray(pixels), Path("a.jpg" if mode in ("CMYK", "rotated") else "a.png"), {}
    if mode == "rotated":
        image, options = image.rotate(90), {"exif": Image.Exif()}
        options["exif"][0x0112] = 6
    elif mode == "I;16":
        image = Image.fromarray(pixels[..., 0].astype(np.uint16) * 257)
    elif mode == "RGBA":  # black, but transparent, where the others are white
        image = Image.fromarray(np.dstack([pixels, np.full((32, 32), 255, np.uint8)]) * (pixels[..., 2:] == 0))
    else:
        image = image.convert(mode)
    image.save(path, **options)
    decoded = decode(path, Frame(3, 32, 32)).astype(int)
    assert np.abs(decoded - pixels)[[4, 28]].max() <= 6


def test_a_streamed_set_gives_the_run_of_one_in_memory_and_resumes_exactly():
    write_photos()
    overrides = (*PHOTOS, "model=lenet", "epochs=6", "batch_size=4")
    assert isinstance(loaded(*overrides, "data.memory=0").train.inputs[0], OnDisk)
    with stopped_after(9):
        trained(*overrides, "data.memory=0", "output=run")
    in_memory = trained(*overrides)
    assert_same_run(resumed("run"), in_memory)
    assert in_memory.summary()["test"]["accuracy"] == 1


def test_split_folders_with_longer_names_are_no_classes_and_a_test_photo_never_trains():
    write_photos("photos/training_set")
    write_photos("photos/test_set", count=2)
    shutil.copy("photos/test_set/red/red0.png", "photos/training_set/red/leaked.png")
    data = loaded(*PHOTOS)
    assert (data.schema.targets[0].classes, total(data)) == (["blue", "green", "red"], 42)
    assert "test has them too: 1" in data.reading.notes[0]


def test_a_row_counter_is_not_taken_for_the_file_names():
    write_photos()
    files = sorted(Path("photos").glob("*/*"))
    lines = [f"{row},{35 - row}.png,{path.parent.name}" for row, path in enumerate(files)]
    before = loaded(*PHOTOS).fingerprint
    for row, path in enumerate(files):
        path.rename(f"{35 - row}.png")
    Path("labels.csv").write_text("\n".join([",file,kind", *lines]), "utf-8")
    assert loaded(*PHOTOS, "data.path=labels.csv").fingerprint == before


def test_streamed_images_stay_on_disk_when_their_splits_are_joined():
    write_photos()
    store = loaded(*PHOTOS, "data.memory=0").train.inputs[0]
    joined = np.concatenate([store[3:], store[:3]])
    assert isinstance(joined, OnDisk) and np.array_equal(np.asarray(joined), np.roll(np.asarray(store), -3, 0))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode in a name")
def test_names_that_are_no_unicode_are_trained_on():
    write_photos()
    for file in list(Path("photos").rglob("*.png")):
        file.rename(file.with_name(f"\udcc3\udca8\udcff{file.name}"))
    assert trained(*PHOTOS, "model=lenet", "epochs=1", "figures=true").summary()["status"] == "finished"
