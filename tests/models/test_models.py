import pytest
import torch
from support import assembled, config, looped, write_table

from trainer.config.catalog import list_compatible_models
from trainer.config.settings import Settings, build
from trainer.errors import UsageError
from trainer.models.layers import Shrink
from trainer.schema import Image, Label, Schema
from trainer.schema.capabilities import get_capabilities
from trainer.training.model import build_model

VARIANTS = [
    "mlp model.width=[32,16,8] model.batch_norm=true model.activation=gelu",
    "mlp model.depth=0",
    "alexnet model.batch_norm=false",
    "vgg model.depth=13 model.batch_norm=false",
    "resnet model.depth=50",
    *(f"{cell} model.layers=2 model.bidirectional=true model.dropout=0.1" for cell in ("rnn", "gru", "lstm")),
]


def images(channels, height, width, classes):
    field = Image(channels, height, width, [0.5] * channels, [0.25] * channels)
    return Schema({"images": field}, (Label("label", [str(n) for n in range(classes)]),))


def node(model):
    return Settings.network_of(config(*f"model={model}".split())["model"])


def assert_contract(network, inputs, width):
    """It sizes itself, every parameter learns, and in evaluation an example doesn't depend on its batch."""
    outputs = network(inputs)
    assert outputs.shape == (3, width)
    (outputs * torch.randn_like(outputs)).sum().backward()
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []
    with torch.no_grad():
        torch.testing.assert_close(network.eval()(inputs)[:1], network(inputs[:1]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", [name for name in list_compatible_models("image") if name != "timm"] + VARIANTS)
@pytest.mark.parametrize("shape", [(1, 28, 28, 10), (3, 32, 32, 100), (3, 100, 120, 2)])
def test_contract(model, shape):
    schema = images(*shape)
    network = build_model(node(model), schema, torch.device("cpu"))
    assert_contract(network, torch.randn(3, *schema.input.shape), schema.outputs)


@pytest.mark.parametrize(
    ("model", "shape", "count"),
    [
        ("lenet", (1, 32, 32, 10), 61_706),
        ("alexnet model.batch_norm=false", (3, 224, 224, 1000), 61_100_840),
        ("vgg model.depth=11 model.batch_norm=false", (3, 224, 224, 1000), 132_863_336),
        ("vgg model.depth=13 model.batch_norm=false", (3, 224, 224, 1000), 133_047_848),
        ("vgg model.depth=16 model.batch_norm=false", (3, 224, 224, 1000), 138_357_544),
        ("vgg model.depth=19 model.batch_norm=false", (3, 224, 224, 1000), 143_667_240),
        ("resnet", (3, 32, 32, 10), 272_474),
        ("resnet model.depth=32", (3, 32, 32, 10), 466_906),
        ("resnet model.depth=56", (3, 32, 32, 10), 855_770),
        ("resnet", (3, 224, 224, 1000), 11_689_512),
        ("resnet model.depth=34", (3, 224, 224, 1000), 21_797_672),
        ("resnet model.depth=50", (3, 224, 224, 1000), 25_557_032),
        ("densenet", (3, 224, 224, 1000), 7_978_856),
    ],
)
def test_parameter_counts_are_the_known_ones(model, shape, count):
    with torch.device("meta"):
        network = build(node(model), images(*shape))
    assert sum(parameter.numel() for parameter in network.parameters()) == count


def test_an_image_too_small_for_a_model_is_refused():
    with pytest.raises(UsageError, match="at least 12x12"):
        build(node("lenet"), images(1, 8, 8, 2))


@pytest.mark.parametrize(
    ("kind", "model"),
    [(kind, name) for kind in ("table", "series") for name in list_compatible_models(kind) if name != "ensemble"],
)
def test_contract_on_tables_and_series(kind, model):
    write_table()
    targets = "[price,grade]" if kind == "table" else "[price,size]"
    overrides = f"data={kind}", "data.path=table.csv", f"data.target={targets}", f"model={model}"
    parts = assembled(*overrides, *["data.horizon=3"] * (kind == "series"), *["model.bins=8"] * (model == "mlp"))
    (inputs,), *_ = next(iter(parts.loop.val))
    head = get_capabilities(parts.loop.learner.model).head
    torch.nn.init.normal_(head.weight, std=0.1)  # from zero, it would pass on no gradient
    assert_contract(parts.loop.learner.model, inputs[:3], 3 if kind == "table" else 18)


def test_airnets_first_layer_whitens_the_training_images_and_stays_as_it_is():
    loop = looped("model=airnet", "model.widths=[8,8]", "data.limit=200", "epochs=1")
    first = assembled("model=airnet", "model.widths=[8,8]", "data.limit=200").loop.learner.model.whitening
    assert first.filters.equal(loop.learner.model.whitening.filters)
    features = first(next(iter(loop.val)).inputs[0])[:, :4].movedim(1, -1).flatten(0, 2)
    torch.testing.assert_close(features.T @ features / len(features), torch.eye(4), atol=0.15, rtol=0)


def test_shrinking_is_adaptive_average_pooling():
    maps = torch.randn(2, 3, 13, 17)
    torch.testing.assert_close(Shrink(13, 17, 5, 6)(maps), torch.nn.functional.adaptive_avg_pool2d(maps, (5, 6)))
