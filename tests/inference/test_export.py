import json
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import torch
from kinds import job
from support import command, import_onnxruntime, trained

import trainer
from trainer.errors import RunError

onnxruntime = import_onnxruntime()


def exported(kind, *more):
    model = trainer.load(trained(*job(kind)[0], *more).path)
    model.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    return model, session, {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}


def test_pixels_go_in_and_named_classes_come_out():
    model, session, metadata = exported("folder")
    pixels = np.asarray(PIL.Image.open("data/photos/貓/貓1.png").resize((40, 40)))
    (chances,) = session.run(None, {"images": pixels[None]})
    row = model.predict(pixels).iloc[0]
    assert (metadata["classes"][chances.argmax()], chances.max()) == (
        row.prediction,
        pytest.approx(row.confidence, abs=1e-5),
    )


def test_a_table_takes_raw_values_and_answers_in_the_targets_units():
    model, session, metadata = exported("several")
    frame = pd.read_csv("data/table.csv")
    frame["sold"] = (pd.to_datetime(frame["sold"], dayfirst=True) - pd.Timestamp(0)).dt.days
    cells = [
        pd.Index(column["categories"]).get_indexer(frame[column["name"]])
        if column["categories"]
        else frame[column["name"]]
        for column in metadata["columns"]
    ]
    prices, grades = session.run(["price/prediction", "grade/probabilities"], {"rows": np.stack(cells, 1)})
    rows = model.predict("data/table.csv")
    np.testing.assert_allclose(prices[:, 0], rows["price/prediction"], atol=10)
    assert np.array(metadata["grade/classes"])[grades.argmax(1)].tolist() == rows["grade/prediction"].tolist()


def test_a_series_takes_a_raw_window():
    model, session, metadata = exported("series")
    frame = pd.read_csv("data/sales.csv")
    frame["day"] = (pd.to_datetime(frame["day"]) - pd.Timestamp(0)).dt.days
    (forecast,) = session.run(["prediction"], {"windows": frame[metadata["columns"]].to_numpy()[None, -9:]})
    np.testing.assert_allclose(forecast[0], model.predict("data/sales.csv")["prediction"], atol=0.05)


@pytest.mark.parametrize("more", [[], ["model=gru"], ["model=rnn", "model.layers=2"]])
def test_a_text_may_have_any_length_in_every_export_of_a_process(more):
    model, session, metadata = exported("text", *more)
    for words in (["好"], ["cheap", "flight", "難", "吃"] * 9):
        (chances,) = session.run(None, {"tokens": [[metadata["vocabulary"].index(word) for word in words]]})
        assert chances.max() == pytest.approx(model.predict(" ".join(words)).confidence[0], abs=1e-5)


@pytest.mark.parametrize(("kind", "more"), [("tagged", "data.hashing=true"), ("corpus", "seed=0")])
def test_tags_and_next_tokens_come_for_each_position(kind, more):
    _, session, _ = exported(kind, more)
    (chances,) = session.run(None, {"tokens": np.full((3, 11, 16)[: 2 + (kind == "tagged")], 5)})
    np.testing.assert_allclose(chances.sum(2), np.ones((3, 11)), rtol=1e-5)


@pytest.mark.parametrize("model", ["softmax", "mlp", "resnet", "densenet", "airnet", "lstm"])
def test_image_models_pass_their_check(model):
    _, session, _ = exported("sample", f"model={model}", "data.limit=10", "epochs=1")
    assert session.get_inputs()[0].shape == ["batch", 28, 28, 1]


@pytest.mark.parametrize(
    ("kind", "more", "why"), [("pairs", "seed=0", "search"), ("text", "model.cell=jordan", "Jordan")]
)
def test_what_is_no_single_graph_is_refused_with_the_reason(kind, more, why):
    with pytest.raises(trainer.UsageError, match=why):
        exported(kind, more, "epochs=1")


def test_a_graph_that_disagrees_with_pytorch_is_not_kept():
    model = trainer.load(trained(*job("table")[0]).path)
    model.model.register_forward_hook(lambda _, __, outputs: outputs * len(outputs))
    Path("model.onnx").write_text("older")
    with pytest.raises(RunError, match="nothing was written"):
        model.export("model.onnx")
    assert Path("model.onnx").read_text("utf-8") == "older"


def test_int8_is_smaller_and_the_command_says_what_it_costs():
    trained("data.limit=300", "batch_size=32", "epochs=3")
    lines = command("trainer", "export", "latest", "-o", "small.onnx", "--int8").stdout.splitlines()
    sizes, speeds, scores = ([float(cell.replace(",", "")) for cell in line.split()[-2:]] for line in lines[-3:])
    assert sizes[0] > 3 * sizes[1] == 3 * Path("small.onnx").stat().st_size and min(speeds) > 0
    assert scores[1] == pytest.approx(scores[0], abs=0.03)


def test_a_recurrent_model_is_quantised_too():
    model, _, _ = exported("text", "model.hidden=64", "model.embedding=64")
    model.export("small.onnx", int8=True)
    assert Path("model.onnx").stat().st_size > 2 * Path("small.onnx").stat().st_size
    assert onnxruntime.InferenceSession("small.onnx").run(None, {"tokens": [[3, 4, 5]]})[0].shape == (1, 2)


def test_a_model_over_the_protobuf_limit_is_refused():
    model = trainer.load(trained(*job("table")[0]).path)
    model.model.register_buffer("large", torch.empty(2**29, device="meta"))
    with pytest.raises(trainer.UsageError, match="at most 2 GiB"):
        model.export("model.onnx")


class StatefulRnn(torch.nn.Module):
    """Passes its final state back in, and returns it too."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, steps):
        outputs, state = self.layer(steps, self.layer(steps)[1])
        return outputs + state[-1].sum()


@pytest.mark.parametrize(
    ("layer_class", "options"),
    [
        (torch.nn.LSTM, {"num_layers": 2, "bidirectional": True, "batch_first": True}),
        (torch.nn.GRU, {"num_layers": 2, "bias": False}),
        (torch.nn.RNN, {"nonlinearity": "relu", "bidirectional": True}),
    ],
)
def test_a_users_recurrent_layer_keeps_its_length_dynamic(layer_class, options):
    from trainer.inference.onnx_graph import convert_module

    module = StatefulRnn(layer_class(3, 5, **options))
    axes = "batch", "length"
    graph = convert_module(module, [torch.randn(2, 4, 3)], {"0": axes}, {"outputs": axes})
    steps = torch.randn(6, 9, 3)
    (outputs,) = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"0": steps.numpy()})
    np.testing.assert_allclose(outputs, module(steps).detach(), atol=1e-4)
