import json
from pathlib import Path

import pytest
import torch
from kinds import job
from support import assembled, in_process, trained, with_quick_model
from torch import nn

import trainer
from trainer.errors import UsageError
from trainer.models.tracing import count_layers

OWN = """import torch.nn.functional as F
from torch import nn

class Own(nn.Module):
    def __init__(self, schema):
        super().__init__()
        self.conv, self.dense = nn.Conv2d(1, 4, 3), nn.Linear(400, schema.outputs)

    def forward(self, x):
        maps = F.max_pool2d(self.conv(x), 2)
        return %s
"""


def inspected(*words):
    return json.loads(in_process("trainer", "inspect", *words, "--json").stdout)


def test_a_textbook_network_has_the_textbooks_numbers():
    rows = inspected(
        "model=cnn", "model.channels=[8,16]", "model.convolutions=[2,1]", "model.kernel=5", "model.hidden=[32]"
    )
    assert [(row["shape"], row["parameters"], row["macs"]) for row in rows if row["parameters"]] == [
        ([8, 28, 28], 8 * 25 + 8, 8 * 25 * 784),
        ([8, 28, 28], 64 * 25 + 8, 64 * 25 * 784),
        ([16, 14, 14], 128 * 25 + 16, 128 * 25 * 196),
        ([32], 784 * 32 + 32, 784 * 32),
        ([10], 330, 320),
    ]
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("settings", "layers"),
    [
        (
            "pool=avg batch_norm=true dropout=0.5",
            "Conv2d BatchNorm2d ReLU AvgPool2d Flatten Linear BatchNorm1d ReLU Dropout",
        ),
        ("pool=none hidden=[] dropout=0.1 activation=tanh", "Conv2d Tanh Flatten Dropout"),
        ("pool=3 kernel=4 hidden=8", "Conv2d ReLU MaxPool2d Flatten Linear ReLU"),
    ],
)
def test_each_setting_of_cnn_shapes_its_layers(settings, layers):
    parts = assembled("model=cnn", "model.channels=4", "data.limit=20", *(f"model.{one}" for one in settings.split()))
    assert [node.kind for node in parts.graph] == [*layers.split(), "Linear"]


def test_lenet_takes_dropout_and_batch_norm():
    kinds = [node.kind for node in assembled("model.dropout=0.3", "model.batch_norm=true", "data.limit=20").graph]
    assert [kinds.count(kind) for kind in ("BatchNorm2d", "BatchNorm1d", "Dropout")] == [2, 2, 2]


@pytest.mark.parametrize(
    ("setting", "message"), [("channels=[1,1,1,1,1]", "1x1 pixels at stage 5"), ("convolutions=[1]", "each of the 2")]
)
def test_a_cnn_that_cannot_be_is_refused(setting, message):
    with pytest.raises(UsageError, match=message):
        assembled("model=cnn", f"model.{setting}")


@pytest.mark.parametrize("kind", ["several", "series", "tagged", "pairs"])
def test_a_run_is_inspected_without_its_data(kind):
    overrides, path = job(kind)
    run, before = (
        trained(*overrides, "epochs=1", "data.limit=24"),
        inspected(*with_quick_model(overrides), "data.limit=24"),
    )
    Path(path).unlink()
    assert inspected("latest") == before and sum(row["parameters"] for row in before) == run.summary()["parameters"]


def test_recurrent_layers_attention_and_shared_layers_are_counted():
    (lstm,) = count_layers(nn.LSTM(3, 5, batch_first=True), [torch.randn(1, 7, 3)])
    assert (lstm.shape, lstm.macs) == ([7, 5], 7 * 4 * 5 * (3 + 5))
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
    assert sum(one.macs for one in count_layers(block, [torch.randn(1, 6, 8)])) == 6 * (4 * 64 + 2 * 6 * 8 + 2 * 128)
    twice = count_layers(nn.Sequential(shared := nn.Linear(2, 2), shared), [torch.randn(1, 2)])
    assert [(one.parameters, one.macs) for one in twice] == [(6, 4), (0, 4)]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "self.dense(maps.flatten(1))",
            ["own.py, line 11", "maps is (2, 4, 13, 13)", "in_features=400", "given (2, 676)"],
        ),
        ("maps.reshape(-1, 400)", ["return maps.reshape(-1, 400)", "conv (Conv2d): (2, 4, 26, 26)"]),
        ("maps.flatten(1)", ["returned (2, 676)", "conv (Conv2d)"]),
    ],
)
def test_a_shape_error_shows_the_users_line_and_the_shapes(code, expected):
    Path("model").mkdir()
    Path("model/own.yaml").write_text("_target_: own.Own", "utf-8")
    Path("own.py").write_text(OWN % code, "utf-8")
    said = in_process("train", "-cd", ".", "model=own", status=2).stderr
    assert all(words in said for words in expected) and "Traceback" not in said and not Path("outputs").exists()


def test_a_model_may_flatten_with_view():
    Path("model").mkdir()
    Path("model/own.yaml").write_text("_target_: own.Own", "utf-8")
    Path("own.py").write_text((OWN % "self.dense(maps.view(maps.size(0), -1))").replace("400", "676"), "utf-8")
    run = trained("model=own", "data.limit=50", "epochs=1", folders=[Path()])
    assert trainer.load(run.path, trust=True).evaluate() == run.summary()["test"]
