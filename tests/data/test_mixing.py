import pytest
import torch
from standin import stand_in
from support import TINY, assembled, assert_same_run, resumed, stopped_after, trained

PLAIN = *TINY, "data.augment.crop=0", "data.augment.flip=false"


def first_batch(*overrides):
    parts = assembled(*PLAIN, *overrides)
    return parts, next(parts.loop.train.iterate_epoch(0)).batches[0]


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
def test_an_image_and_its_label_are_mixed_in_the_same_share(kind):
    (parts, mixed), (plain,) = first_batch(f"data.augment.{kind}=5"), first_batch()[1].inputs
    stripes = torch.arange(32.0)[:, None, None, None].expand(32, 1, 28, 28) % 2
    step = next(parts.loop.train.iterate_epoch(0))
    blended, share = parts.loop.train.augmentation.mix(stripes, step.micro_batches[0][1])
    assert 0.4 < share < 1 and share == mixed.mix_weight and blended[1].mean() == pytest.approx(share.item())
    assert (blended.unique().tolist() == [0, 1]) == (kind == "cutmix") and not torch.equal(mixed.inputs[0], plain)
    outputs, (targets,) = parts.loop.learner.model.eval()(*mixed.inputs), mixed.targets
    one_hot = torch.nn.functional.one_hot(targets, 10).float()
    wanted = torch.nn.functional.cross_entropy(outputs, one_hot.roll(1, 0).lerp(one_hot, share))
    assert parts.loop.learner.step(step, 1.0, parts.loop.metric_state).item() == pytest.approx(wanted.item(), rel=1e-5)


@pytest.mark.parametrize("kind", ["zoom", "jitter"])
def test_each_image_changes_by_its_own_draw_and_stays_itself(kind):
    (varied,), (plain,) = (first_batch(*own)[1].inputs for own in ([f"data.augment.{kind}=0.3"], []))
    changes = (varied - plain).flatten(1).abs().mean(1)
    assert len(changes.unique()) == 32 and changes.mean() < 0.7 * (plain.roll(1, 0) - plain).abs().mean()


def test_all_together_resume_and_keep_to_the_device():
    overrides = *TINY, "ema=0.9", *(f"data.augment.{kind}=0.5" for kind in ("zoom", "jitter", "mixup", "cutmix"))
    with stopped_after(6):
        trained(*overrides, "output=run")
    assert_same_run(resumed("run"), trained(*overrides))
    with stand_in():
        assert trained(*overrides, "device=auto").summary()["status"] == "finished"
