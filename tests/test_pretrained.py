"""Frozen and fine-tuned encoders for photos, texts and mixed tables, with tiny stand-ins for the hub's models."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import torch
from standin import stand_in
from support import (
    assembled,
    assert_same_run,
    import_onnxruntime,
    in_process,
    resumed,
    serve_tiny_models,
    stopped_after,
    trained,
    write_photos,
    write_table,
)
from texts import write_text

import trainer
from trainer.data.images import cache
from trainer.errors import UsageError
from trainer.models.pretrained import ImageEncoder
from trainer.schema.subwords import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, QUICK_ENGLISH_ENCODER, Subwords

PHOTOS = "data=folder", "data.path=photos", "model=timm"


@pytest.fixture
def hub(monkeypatch):
    serve_tiny_models(monkeypatch)


def write_mixed():
    write_photos(count=40)
    colours, moods = ["red", "green", "blue"] * 40, ["好吃", "難吃"] * 60
    photos = [f"photos/{colour}/{colour}{n // 3}.png" for n, colour in enumerate(colours)]
    reviews = [f"this is review number {n} here {mood * 9}" for n, mood in enumerate(moods)]
    write_table(
        photo=photos, review=reviews, label=[f"{colour} {mood}" for colour, mood in zip(colours, moods, strict=True)]
    )
    return (
        "data=table",
        "data.path=table.csv",
        "data.target=label",
        "model=ensemble",
        "model.width=16",
        "model.members=3",
    )


def read_activation_scales(path):
    import onnx

    graph = onnx.load(path).graph
    names = {node.input[1] for node in graph.node if node.op_type == "QuantizeLinear"}
    return [onnx.numpy_helper.to_array(tensor).max() for tensor in graph.initializer if tensor.name in names]


def job(kind):
    if kind == "photos":
        write_photos()
        return PHOTOS, "photos"
    return (write_mixed(), "table.csv") if kind == "mixed" else ((*write_text("text"), "model=huggingface"), "data.txt")


@pytest.mark.parametrize("kind", ["photos", "text", "mixed"])
def test_it_learns_resumes_and_needs_only_its_folder(kind, hub, monkeypatch):
    overrides, path = job(kind)
    with stopped_after(7):
        trained(*overrides, "epochs=15", "output=run")
    whole = trained(*overrides, "epochs=15")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", None)
    shutil.rmtree("hub"), shutil.rmtree("public")
    assert_same_run(run := resumed("run"), whole)
    assert run.summary()["test"]["accuracy"] > 0.7
    assert not any("network" in name for name in run.checkpoint("last")["model"]) and run.encoders()
    model = trainer.load("run")
    assert model.evaluate() == pytest.approx(run.summary()["test"], abs=1e-4)
    assert model.predict(Path(path)).problem.eq("").all()
    with stand_in():
        said = in_process("trainer", "explain", "run").stdout + in_process("trainer", "explain", "run", path).stdout
    assert {"photos": "saliency.png", "text": "words.csv", "mixed": "reasons.csv"}[kind] in said
    if kind == "mixed":
        assert set(pd.read_csv("run/explain/importance.csv").column[:2]) == {"photo", "review"}
    import_onnxruntime()
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        model.export("model.onnx", int8=True)
    if kind == "mixed":
        assert max(read_activation_scales("model.onnx")) < 100  # a quantised attention mask has 1e36


def test_a_new_photo_costs_one_photo(hub, monkeypatch):
    write_photos()
    first = trained(*PHOTOS, "epochs=1")
    PIL.Image.fromarray(np.full((30, 30, 3), 200, np.uint8)).save("photos/red/new.png")
    decoded, embedded, decode, embed = [], [], cache.load_image, ImageEncoder.embed
    monkeypatch.setattr(cache, "load_image", lambda *given: decoded.append(1) or decode(*given))
    monkeypatch.setattr(ImageEncoder, "embed", lambda self, images: embedded.append(len(images)) or embed(self, images))
    second = trained(*PHOTOS, "epochs=1")
    assert (decoded, embedded) == ([1], [2, 1])  # the check of the model's shapes takes two
    assert (first.path / "encoders.safetensors").samefile(second.path / "encoders.safetensors")


@pytest.mark.parametrize("kind", ["photos", "text"])
def test_fine_tuning_starts_from_the_trained_head(kind, hub):
    overrides, _ = job(kind)
    loop = assembled(*overrides, "model.freeze=false").loop
    assert loop.learner.evaluate(loop.val)["accuracy"] > 0.7
    before = {name: one.clone() for name, one in loop.learner.model.body.network.named_parameters()}
    loop.learner.step(next(loop.train.iterate_epoch(0)), 1.0, loop.metric_state)
    assert not any(
        torch.equal(before[name], one)
        for name, one in loop.learner.model.body.network.named_parameters()
        if one.ndim == 2
    )
    with pytest.raises(UsageError, match="each other's folds"):
        assembled(*overrides, "model.freeze=false", "model.members=3")


@pytest.mark.parametrize(
    ("text", "encoder"),
    [
        ("Where is my card?", ENGLISH_ENCODER),
        pytest.param("Where is my card? " * 20_000, QUICK_ENGLISH_ENCODER, id="much"),
        ("送餐很快 the", MULTILINGUAL_ENCODER),
        ("Das ist nicht gut", MULTILINGUAL_ENCODER),
    ],
)
def test_the_encoder_follows_the_language(text, encoder, hub):
    assert Subwords.fit([text] * 5, "auto", 100, "").encoder == encoder


def test_an_encoder_that_cannot_be_downloaded_leaves_no_run():
    with pytest.raises(UsageError, match=r"HF_HUB_OFFLINE.*model=lstm"):
        trained(*write_text("text"), "model=huggingface")
    assert not list(Path().glob("outputs/*_text"))


def test_names_are_no_free_text_and_the_textbook_model_needs_no_encoder():
    write_table(name="table.csv", who=[f"Braund{n}, Mr. Owen Harris" for n in range(120)])
    assert list(
        assembled("data=table", "data.path=table.csv", "data.target=price", "model=ensemble").data.schema.inputs
    ) == ["rows"]
    assert list(assembled(*write_mixed()[:3], "model=mlp").data.schema.inputs) == ["rows"]


def test_each_frozen_head_learns_by_itself(hub):
    loop = assembled(*job("photos")[0]).loop
    assert loop.learner.model(*next(loop.train.iterate_epoch(0)).batches[0].model_inputs).shape[1:] == (5, 3)
