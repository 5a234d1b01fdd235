import shutil
from pathlib import Path

import pytest
import timm
import torch
from support import assembled, assert_same_run, resumed, stopped_after, trained, write_photos, write_table
from texts import write_text

from trainer.errors import UsageError
from trainer.schema.text import OTHER

PHOTOS = "data=folder", "data.path=photos", "epochs=2", "batch_size=8"


@pytest.fixture
def weights():
    """A small timm model's weights, in a file as the hub would give it."""
    write_photos()
    state = timm.create_model("test_resnet.r160_in1k").state_dict()
    torch.save(state, "weights.pth")
    return state


TIMM = (*PHOTOS, "model=timm", "model.name=test_resnet.r160_in1k", "model.pretrained=weights.pth", "data.size=32")


@pytest.mark.parametrize("crop", [0, 2])
def test_a_frozen_body_keeps_its_weights_and_its_batch_norm_statistics(weights, crop):
    run = trained(*TIMM, f"data.augment.crop={crop}")
    after = run.best_weights()
    body = {name.removeprefix("body.network."): one for name, one in after.items() if name.startswith("body.network.")}
    assert body and all(torch.equal(tensor, weights[name]) for name, tensor in body.items())
    assert after["head.weight"].any()
    field = run.schema()["inputs"]["images"]
    assert (field["mean"], field["zoom"], field["resize_mode"]) == ([0.5] * 3, 1.0, "squash")


def test_a_trained_body_gets_a_lower_rate(weights):
    learner = assembled(*TIMM, "model.freeze=false", "optimizer.lr=5e-3", "model.body_lr_ratio=0.1").loop.learner
    rates = {
        p: rate
        for group, rate in zip(learner.optimizer.param_groups, learner.rates, strict=True)
        for p in group["params"]
    }
    assert {rates[p] for p in learner.model.head.parameters()} == {0.005}
    assert {rates[p] for p in learner.model.body.parameters()} == {0.0005}


@pytest.mark.parametrize("way", ["model.freeze=true", "data.augment.crop=2", "model.freeze=false"])
def test_a_resume_needs_no_first_weights(weights, way):
    short = *TIMM, way, "epochs=5", "auto_epochs.most=2", "auto_epochs.least=1"
    whole = trained(*short)
    with stopped_after(12):  # after the steps that train a head to start from
        trained(*short, "output=run")
    Path("weights.pth").unlink()
    assert_same_run(resumed("run"), whole)
    with pytest.raises(UsageError, match="Can't get the weights"):
        trained(*TIMM)


def test_small_grey_images_are_brought_to_the_models_own_input(weights):
    parts = assembled("model=timm", "model.name=test_resnet.r160_in1k", "model.pretrained=false", "data.limit=10")
    assert next(iter(parts.loop.val)).inputs[0].shape == (10, 3, 160, 160)


def test_a_misspelled_model_is_refused(weights):
    with pytest.raises(UsageError, match=r"Did you mean 'resnet18\.a1_in1k'"):
        assembled(*TIMM, "model.name=resnet18.a1_in1")


def test_starting_from_an_own_run_takes_its_body_and_preprocessing_and_a_new_head():
    first = trained("data.limit=50", "epochs=1", "output=first")
    write_photos()
    second = trained(*PHOTOS, "model=lenet", "model.start_from=first", "model.freeze=true")
    before, after = first.checkpoint("best")["model"], second.checkpoint("last")["model"]
    assert all(torch.equal(before[name], after[name]) for name in before if name.startswith("body."))
    assert (
        after["head.weight"].shape == (3, 84)
        and second.schema()["inputs"]["images"] == first.schema()["inputs"]["images"]
    )
    with pytest.raises(UsageError, match="Add: model=lenet"):
        trained(*PHOTOS, "model.start_from=first")
    shutil.rmtree("first")
    assert resumed(second.path, "epochs=3").summary()["epochs"] == 3


def test_freezing_random_weights_is_refused():
    with pytest.raises(UsageError, match="needs trained weights"):
        assembled("model.freeze=true")


def test_texts_are_cut_as_the_corpus_was_or_refused():
    overrides, small = (
        write_text("text"),
        ("model.hidden=8", "model.embedding=8", "model.bidirectional=false", "epochs=1"),
    )
    trained("data=corpus", "data.path=data.txt", "data.unit=word", *small, "output=words")
    assert OTHER not in assembled(*overrides, *small, "model.start_from=words").data.train.inputs[0].flat
    Path("other.txt").write_text("один два три четыре\n" * 200, "utf-8")
    trained("data=corpus", "data.path=other.txt", "data.unit=word", *small, "output=other")
    with pytest.raises(UsageError, match="knows 0% of the tokens"):
        assembled(*overrides, *small, "model.start_from=other")


def test_a_table_in_other_units_is_refused():
    table = "data=table", "data.path=table.csv", "data.target=price", "epochs=1"
    frame = write_table()
    trained(*table, "output=first")
    write_table(size=frame["size"] * 1000)
    with pytest.raises(UsageError, match="most values of 'size'"):
        assembled(*table, "model.start_from=first")
