import pytest
import torch
import torch.nn.functional as F
from support import assembled, split_of

from trainer.data.batches import BatchPreprocessor, EvalBatches, TrainSteps
from trainer.schema import Image, Schema
from trainer.values import Augmenting

FIELD = Image(3, 8, 10, [0.5, 0.4, 0.3], [0.2, 0.3, 0.4])
PIXELS = torch.randint(256, (1, 8, 10, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
PLAIN = FIELD.preprocessor()(PIXELS)[0]


def copies(count):
    return split_of(PIXELS.repeat(count, 1, 1, 1), torch.arange(count))


def feed(batch_size=500, rank=0, processes=1):
    return BatchPreprocessor(Schema({"images": FIELD}, ()), torch.device("cpu"), batch_size, rank, processes)


def views(epoch=0, **augmenting):
    """500 varied copies of one image, in the split's order."""
    (step,) = TrainSteps(copies(500), feed(), Augmenting(**augmenting), 1, 0).iterate_epoch(epoch)
    return step.batches[0].inputs[0][step.batches[0].rows.argsort()]


def test_images_are_standardised_and_lie_channels_last():
    expected = (PIXELS[0] / 255 - torch.tensor(FIELD.mean)) / torch.tensor(FIELD.std)
    torch.testing.assert_close(PLAIN, expected.permute(2, 0, 1))
    assert FIELD.preprocessor()(copies(2).inputs[0]).is_contiguous(memory_format=torch.channels_last)


def test_each_image_gets_its_own_reflected_crop():
    padded = F.pad(PLAIN, (2, 2, 2, 2), mode="reflect")
    crops = torch.stack([padded[:, y : y + 8, x : x + 10] for y in range(5) for x in range(5)])
    matches = (views(crop=2)[:, None] == crops).flatten(2).all(2)
    assert matches.any(1).all() and matches.any(0).all()


def test_each_image_is_flipped_in_every_other_epoch():
    first, second = views(0, flip=True), views(1, flip=True)
    assert torch.equal(first, second.flip(3))
    assert 200 < sum(torch.equal(view, PLAIN) for view in first) < 300


def test_cutout_blanks_a_square_somewhere_else_in_each_image():
    blank = (views(cutout=3) == 0).all(1)
    assert blank.sum((1, 2)).max() == 9 and blank.sum((1, 2)).min() >= 4 and blank.any(0).all()


def test_validation_is_never_augmented():
    plain, varied = (assembled("data.limit=50", f"data.augment.crop={crop}").loop.val for crop in (0, 3))
    for _ in range(2):
        assert all(torch.equal(a.inputs[0], b.inputs[0]) for a, b in zip(plain, varied, strict=True))


@pytest.mark.parametrize("processes", [1, 2, 3])
@pytest.mark.parametrize("count", [2, 65, 66, 101])
def test_every_example_is_trained_on_and_scored_exactly_once(processes, count):
    feeds = [feed(16, rank, processes) for rank in range(processes)]
    steps = [step for one in feeds for step in TrainSteps(copies(count), one, Augmenting(), 2, 0).iterate_epoch(0)]
    trained = [batch for step in steps if step.updates_metrics for batch in step.batches]
    scored = [batch for one in feeds for batch in EvalBatches(copies(count), one)]
    for batches in (trained, scored):
        assert torch.cat([batch.targets[0] for batch in batches]).sort().values.tolist() == list(range(count))
    assert min(len(batch.targets[0]) for step in steps for batch in step.batches) >= 2
