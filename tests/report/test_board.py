import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
from support import TINY, events, trained
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from tensorboard.util.tensor_util import make_ndarray

import trainer
from trainer.data.builtin.public import CLOTHES
from trainer.report.dashboard import first_view, with_telling_columns
from trainer.report.ranking import Entry


def test_curves_samples_config_and_hparams():
    run = trained(*TINY, "optimizer.lr=0.004")
    for split in ("train", "val"):
        for metric in ("loss", "accuracy", "f1"):
            curve = {step: value.simple_value for tag, step, value in events(run.path / split) if tag == metric}
            assert curve == pytest.approx({row["epoch"]: row[f"{split}_{metric}"] for row in run.history()})
    last = {tag: value for tag, _, value in events(run.path)}
    assert {"learning_rate", "examples_per_second"} <= last.keys()
    assert last["pictures/inputs"].image.width == 8 * 30
    assert b"lr: 0.004" in last["config/text_summary"].tensor.string_val[0]
    assert last["summary/val_accuracy"].simple_value == pytest.approx(run.summary()["val"]["accuracy"])
    columns = parse_session_start_info_plugin_data(last["_hparams_/session_start_info"].metadata.plugin_data.content)
    assert (columns.hparams["model"].string_value, columns.hparams["optimizer.lr"].number_value) == ("mlp", 0.004)


def test_the_graph_follows_shortcuts():
    run = trained("model=resnet", "data.limit=20", "epochs=1")
    (file,) = run.path.glob("events.*")
    (graph,) = [GraphDef.FromString(one.graph_def) for one in EventFileLoader(str(file)).Load() if one.graph_def]
    inputs = {node.name: list(node.input) for node in graph.node}
    assert inputs["0/Conv2d[0]"] == ["input"] and inputs["Linear[head]"] == ["GlobalPool[10]"]
    assert inputs["2/residual/0/Conv2d[0]"] == ["0/ReLU[2]", "1/residual/2/BatchNorm2d[1]"]


def test_precision_recall_curves_and_the_projector():
    run = trained(*TINY, "figures=true")
    curves = {tag: make_ndarray(one.tensor) for tag, _, one in events(run.path) if tag.startswith("test/")}
    assert len(curves) == 10 and curves["test/Bag"][0, 0] == 10  # true positives at a threshold of 0
    vectors = torch.tensor(np.loadtxt(run.path / "projector/vectors.tsv")).float()
    labels, model = pd.read_csv(run.path / "projector/labels.tsv", sep="\t"), trainer.load(run.path).model
    assert [CLOTHES[index] for index in model.head(vectors).argmax(1)] == list(labels.predicted)
    assert (labels.true == labels.predicted).mean() == pytest.approx(run.summary()["test"]["accuracy"])
    assert "projector/sprite.png" in (run.path / "projector_config.pbtxt").read_text("utf-8")


def test_it_opens_on_the_curves_and_the_columns_that_matter():
    entries = [Entry.read(trained(*TINY, f"seed={seed}")) for seed in (0, 1)]
    view = first_view(entries)
    assert [card["tag"] for card in json.loads(view["pinnedCards"])] == ["accuracy", "loss"]
    assert "runFilter" in view and "runFilter" not in first_view(entries[:1])
    names = "0 model=mlp seed=0/val", "1 model=mlp seed=1/val", "2 model=vgg seed=0/val", "0 seed=0/val", "1 seed=1/val"
    colours = ["".join(re.match(view["runColorGroup"].removeprefix("regex:"), name).groups("")) for name in names]
    assert colours == ["model=mlp", "model=mlp", "model=vgg", "0", "1"]
    settings = [{"name": "accumulate"}, {"name": "optimizer.lr", "differs": True}, {"name": "seed", "differs": True}]
    metrics = [{"name": {"tag": tag}} for tag in ("learning_rate", "summary/test_f1", "summary/val_f1")]
    shown = with_telling_columns({"hparamInfos": settings, "metricInfos": metrics}, entries)
    assert [one["name"] for one in shown["hparamInfos"]] == ["seed", "optimizer.lr"]
    assert shown["metricInfos"] == metrics[::-1]
