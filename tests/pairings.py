"""Every pairing of a model and a kind of data, as a small run."""

import re

from kinds import JOBS, job
from support import config, trained, write_encoder

import trainer
from trainer.config.catalog import list_compatible_models, list_options

GIVES = {option.name: option.signature.gives for option in list_options("data")}
SMALL = {
    "timm": ["model.name=test_resnet.r160_in1k", "model.pretrained=false"],
    "airnet": ["model.widths=[8,8]"],
    "ensemble": ["model.width=8", "model.members=3"],
    "mlp": ["model.width=16"],
    **{name: ["model.hidden=16"] for name in ("rnn", "gru", "lstm", "seq2seq", "alexnet", "vgg")},
}
# Every model on the first job of each kind of data, and the default model on the other jobs.
FIRST = {GIVES[data]: name for name, data in reversed(JOBS.items())}
PAIRINGS = [(name, model) for kind, name in FIRST.items() for model in list_compatible_models(kind)]
PAIRINGS += [(name, None) for name in JOBS if name not in FIRST.values()]


def paired(name, model):
    """The overrides, and the labelled file or folder."""
    overrides, path = job(name)
    if model:
        overrides = [*(line for line in overrides if not line.startswith("model")), f"model={model}"]
        overrides += [f"model.name={write_encoder()}"] if model == "huggingface" else SMALL.get(model, [])
    limit = "data.limit=12" if config(*overrides)["data"].get("augment") else "data.limit=24"
    return [*overrides, limit, "epochs=1", "precision=fp32"], path


def trained_pair(*overrides):
    try:
        return trained(*overrides)
    except trainer.UsageError as error:  # softmax and linear each name the other for a target that isn't theirs
        return trained(*overrides, re.search(r"Use (model=\w+)", str(error))[1])
