"""Which directories are classes, and which are splits."""

import unicodedata
from pathlib import Path

import pytest

from trainer.data.listing import list_folder
from trainer.errors import UsageError


def list_classes(directories, suffix=".jpg"):
    """Create two files in each directory, and return each split's sorted classes and the notes."""
    for directory in directories.split():
        Path("root", directory).mkdir(parents=True, exist_ok=True)
        for index in range(2):
            Path("root", directory, f"{index}{suffix}").touch()
    notes = []
    items = list_folder(Path("root"), "train", {suffix}, notes)
    origins = {item.origin for item in items}
    return {origin: sorted({item.label for item in items if item.origin == origin}) for origin in origins}, notes


@pytest.mark.parametrize("suffix", [".jpg", ".txt"])
@pytest.mark.parametrize(
    "names",
    [
        "Training Validation Testing",
        "trainset valset testset",
        "TrainData ValData TestData",
        "seg_train/seg_train seg_val/seg_val seg_test/seg_test",
        "train2017 val2017 test2017",
        "训练集 验证集 测试集",
        "訓練資料 驗證資料 測試資料",
        "学習用 検証用 テスト用",
        "訓練データ 検証データ 評価データ",
        "훈련 검증 테스트",
        unicodedata.normalize("NFD", "학습데이터 검증데이터 평가데이터"),
    ],
)
def test_split_directories_hold_the_classes(names, suffix):
    directories = " ".join(f"{name}/{label}" for name in names.split() for label in ("cat", "dog"))
    assert list_classes(directories, suffix) == ({split: ["cat", "dog"] for split in ("train", "val", "test")}, [])


@pytest.mark.parametrize("unlabelled", ["test", "unlabeled", "seg_pred", "测试集"])
def test_an_unlabelled_directory_beside_the_training_split_is_named(unlabelled):
    classes, (note,) = list_classes(f"train/cat train/dog {unlabelled}")
    assert classes == {"train": ["cat", "dog"]}
    assert note.startswith(f"{Path('root', unlabelled)} was left out")


@pytest.mark.parametrize(
    "directories",
    [
        "bus car train",
        "bus car train train/old",
        "bus car test train",
        "train_station/day train_station/night airport",
        "train_station test_tube",
        "valid invalid",
        "dev prod test",
        "训练鞋 测试仪",
        "학습지 시험관",
        "mask no_mask",
        "masks hats",
        "photos drawings",
        "photos labels receipts invoices letters",
    ],
)
def test_classes_may_resemble_splits_and_annotations(directories):
    expected = sorted({directory.partition("/")[0] for directory in directories.split()})
    assert list_classes(directories) == ({"train": expected}, [])


@pytest.mark.parametrize(
    ("directories", "message"),
    [
        ("training validation", "name splits, not classes"),
        ("train test misc", "name splits, not classes"),
        ("训练集 测试集", "name splits, not classes"),
        ("cats_train cats_test dogs_train dogs_test", "name splits, not classes"),
        ("train/images test/images", "name splits, not classes"),
        ("val/cat val/dog test/cat test/dog", "no training split"),
        ("images masks", "images and masks .* annotations"),
        ("JPEGImages SegmentationClass", "annotations"),
        ("train_images train_masks", "annotations"),
        ("train/imgs train/ground_truth val/imgs val/ground_truth", "annotations"),
        ("images/train images/val labels/train labels/val", "annotations"),
        ("bus car train/steam train/electric", "either the training split.* or a class beside bus, car"),
        ("bus/city bus/school Train/steam Train/electric test_tube", "either the training split"),
    ],
)
def test_directories_that_are_not_classes_are_refused_with_the_reason(directories, message):
    with pytest.raises(UsageError, match=message):
        list_classes(directories)
