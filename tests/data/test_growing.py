import pytest
from support import assembled, assert_same_run, fails_in_torch, resumed, stopped_after, trained

from trainer.engine.reporter import Reporter
from trainer.engine.signals import Signals
from trainer.errors import UsageError

GROWING = "model=airnet", "model.widths=[8,8]", "data.augment.grow=0.5", "data.limit=50", "batch_size=10", "epochs=2"


def test_training_images_grow_and_are_validated_at_their_size():
    loop = assembled(*GROWING).loop
    sides = {True: [], False: []}
    loop.learner.model.register_forward_pre_hook(lambda model, inputs: sides[model.training].append(inputs[0].shape[2]))
    loop.run(Reporter(), Signals())
    assert sides[True] == [14] * 3 + [21] * 2 + [28] * 5
    assert sides[False] == [21] * 10 + [28] * 10  # each epoch: 5 batches for batch norm's statistics, 5 of validation


def test_scores_on_small_images_neither_stay_best_nor_use_up_patience():
    loop = assembled(*GROWING, "epochs=6", "early_stopping.patience=1").loop
    scores = iter([0.9, 0.8, 0.7, 0.5, 0.4])
    loop.learner.evaluate = lambda _: {"loss": 1.0, "accuracy": next(scores)}
    loop.run(Reporter(), Signals())
    assert (loop.early_stopping.epoch, len(loop.history)) == (4, 5)


def test_resuming_is_exact():
    with stopped_after(6):
        trained(*GROWING, "output=run")
    assert_same_run(resumed("run"), trained(*GROWING))


@fails_in_torch
def test_a_model_of_one_size_is_refused():
    with pytest.raises(UsageError, match="can't take smaller images"):
        assembled("model=mlp", "data.augment.grow=0.5")


@pytest.mark.parametrize("model", ["alexnet", "vgg", "densenet", "resnet"])
def test_each_classic_network_takes_growing_images(model):
    parts = assembled(f"model={model}", "data.augment.grow=0.55", "data.limit=10", "batch_size=2")
    batch = next(parts.loop.train.iterate_epoch(0, get_progress=lambda: 0.0)).batches[0]
    assert batch.inputs[0].shape[2:] == (15, 15) and parts.loop.learner.model(*batch.inputs).shape == (2, 10)
