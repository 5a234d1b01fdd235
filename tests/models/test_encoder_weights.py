"""Building pretrained encoders, loading their weights, and the caches of weights and features."""

from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import assert_same_weights, trained, write_encoder
from texts import write_text
from torch import nn

import trainer
from trainer.data.cache import cached_features
from trainer.errors import UsageError
from trainer.models.meta_init import build_uninitialized
from trainer.models.pretrained import TextEncoder
from trainer.schema import Subwords


def load_encoder():
    encoder = TextEncoder("text", Subwords.fit(["a"], "encoder", 20, ""), "")
    encoder.load_pretrained()
    return encoder.network.eval()


def rewrite_checkpoint(transform):
    weights = load_file("encoder/model.safetensors")
    Path("encoder/model.safetensors").unlink()
    save_file(transform(weights), "encoder/model.safetensors", {"format": "pt"})
    return {key: tensor for key, tensor in weights.items() if "pooler" not in key}


def zero_bytes(path, start_fraction, end_fraction):
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(int(size * start_fraction))
        file.write(bytes(int(size * (end_fraction - start_fraction))))


def test_a_sharded_modernbert_gives_its_own_outputs():
    """Its constructor calls `trunc_normal_`, and its rotary frequencies are in no checkpoint."""
    write_encoder()
    Path("encoder/model.safetensors").unlink()
    token_ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    original = transformers.ModernBertModel(transformers.ModernBertConfig(vocab_size=120, **sizes, **token_ids)).eval()
    original.save_pretrained("encoder", max_shard_size="8KB")
    assert len(list(Path("encoder").glob("*.safetensors"))) > 1
    tokens = torch.arange(1, 9)[None]
    torch.testing.assert_close(load_encoder()(tokens).last_hidden_state, original(tokens).last_hidden_state)


def test_building_uninitialized_draws_nothing_and_keeps_tied_parameters():
    def create_network():
        network = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
        network[1].weight = network[0].weight
        return network

    random_state = torch.get_rng_state()
    network = build_uninitialized(create_network)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert network[0].weight is network[1].weight
    assert {parameter.device.type for parameter in network.parameters()} == {"cpu"}


def test_a_constructor_that_reads_its_parameters_is_built_on_the_cpu():
    def create_network():
        network = nn.LayerNorm(3)
        network.total = network.weight.sum().item()
        return network

    assert build_uninitialized(create_network).total == 3


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda weights: {f"backbone.{key}": weights[key] for key in weights}, r"lacks 37 keys.*instead: backbone\."),
        (lambda weights: {key: weights[key] for key in weights if "word_" not in key}, "lacks 1 key .*word_embeddings"),
        (lambda weights: weights | {"embeddings.LayerNorm.bias": torch.ones(3)}, r"other shapes.*LayerNorm\.bias"),
    ],
)
def test_an_incomplete_checkpoint_is_refused_by_key(transform, message):
    write_encoder()
    rewrite_checkpoint(transform)
    with pytest.raises(UsageError, match=message):
        load_encoder()


def test_a_checkpoint_with_a_task_head_and_no_pooler_loads():
    def add_head(weights):
        return {f"bert.{key}": weights[key] for key in weights if "pooler" not in key} | {"cls.bias": torch.ones(3)}

    write_encoder()
    expected = rewrite_checkpoint(add_head)
    assert_same_weights(load_encoder().state_dict(), expected)


def test_a_corrupt_cached_encoder_is_replaced_and_a_run_that_shares_it_is_refused():
    overrides = *write_text("text"), "model=huggingface", f"model.name={write_encoder()}", "epochs=1"
    first_run = trained(*overrides)
    expected = {key: tensor.clone() for key, tensor in first_run.encoders().items()}
    (cache_path,) = Path("public/encoders").glob("*.safetensors")
    zero_bytes(cache_path, 0.5, 0.9)
    second_run = trained(*overrides)
    assert_same_weights(second_run.encoders(), expected)
    assert cache_path.samefile(second_run.path / "encoders.safetensors")
    with pytest.raises(UsageError, match=r"encoders\.safetensors is damaged"):
        trainer.load(first_run.path)


@pytest.mark.parametrize("corrupt_range", [(0, 0), (0, 0.01), (0.05, 0.5), (0.7, 0.701), (0.9, 1)])
def test_corrupt_cached_features_are_recomputed(corrupt_range):
    inputs = torch.rand(200, 300)
    path = Path("test.features")
    embedded_counts = []

    def embed(batch):
        embedded_counts.append(len(batch))
        return batch * 2

    cached_features(inputs, embed, path, "")
    zero_bytes(path, *corrupt_range)
    for expects_recomputation in (corrupt_range != (0, 0), False):
        embedded_counts.clear()
        assert torch.equal(cached_features(inputs, embed, path, ""), inputs * 2)
        assert bool(embedded_counts) == expects_recomputation
