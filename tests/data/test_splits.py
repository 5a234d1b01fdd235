import numpy as np
import pytest
import torch
from support import assembled

from trainer.data.builtin.public import FashionSample
from trainer.data.builtin.public_files import Arrays
from trainer.data.dataset import make_dataset
from trainer.data.reading import Reading
from trainer.data.splits import hold_out, hold_out_fold, limit
from trainer.values import Splitting

SORTED = np.repeat([0, 1, 2, 3], [700, 250, 49, 1])
ROWS = np.arange(len(SORTED))


def test_a_file_sorted_by_class_is_split_in_proportion_and_a_lone_example_trains():
    kept, held = hold_out(ROWS, SORTED, 100)
    assert np.bincount(SORTED[held], minlength=4).tolist() == [70, 25, 5, 0]
    assert sorted([*kept, *held]) == ROWS.tolist()


def test_a_limit_keeps_every_class_in_proportion():
    counts = np.bincount(SORTED[limit(ROWS, SORTED, 100)])
    assert counts.sum() == 100 and np.abs(counts - [70, 25, 5, 1]).max() <= 1


def test_the_sample_has_its_stated_sizes_and_the_same_split_for_every_seed():
    first = assembled("seed=0").data
    assembled("data.limit=10")  # clears what is kept between runs
    second = assembled("seed=1").data
    assert first is not second and first.fingerprint == second.fingerprint
    sizes = [split.targets[0].bincount().unique().item() for split in (first.train, first.val, first.test)]
    assert sizes == [450, 50, 100]


def test_statistics_come_from_train_alone():
    pixels, labels = torch.randint(256, (50, 4, 4, 3), dtype=torch.uint8).numpy(), np.arange(100) % 2

    def dataset(known, unseen):
        source, reading = FashionSample(), Reading("train")
        source.arrays = lambda: Arrays(np.concatenate([known, unseen]), labels, 50, ["a", "b"])
        return make_dataset(source, source.read_all(reading), reading, Splitting())

    before, changed = dataset(pixels, pixels), pixels.copy()
    changed[hold_out(np.arange(50), labels, 5)[1]] = 0
    after = dataset(changed, pixels * 0)
    assert not after.val.inputs[0].any() and after.schema == before.schema
    floats = before.train.inputs[0].double() / 255
    assert before.schema.input.mean == pytest.approx(floats.mean((0, 1, 2)).tolist())
    assert before.schema.input.std == pytest.approx(floats.std((0, 1, 2), correction=0).tolist())


def test_folds_are_stratified_and_cover_every_example_once():
    held = [hold_out_fold(ROWS, SORTED, Splitting(folds=5, fold=index))[1] for index in range(5)]
    assert sorted(np.concatenate(held)) == ROWS[:-1].tolist()  # the lone example always trains
    assert all(np.abs(np.bincount(SORTED[rows]) - [140, 50, 9.8]).max() < 1 for rows in held)
