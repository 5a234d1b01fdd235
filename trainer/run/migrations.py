"""Brings the files of an older run folder to the present format, in memory.

Each file carries its own version, and none means 1. So a folder opens whichever of its files have been rewritten.
"""

import re
from pathlib import Path
from typing import Any

from trainer.errors import UsageError
from trainer.run.layout_migration import convert_layout
from trainer.run.released_defaults import add_recipe_choice
from trainer.run.series_migration import SERIES_FORMAT_KEY

FORMAT = 3

Content = dict[str, Any]


def migrate(path: Path, content: Content, config: Content | None = None, file_name: str | None = None) -> Content:
    """Return the content of the file at `path` in the present format.

    Args:
        path: Where `content` was read.
        content: The parsed file, which is modified.
        config: The run's config, which a checkpoint needs.
        file_name: The name that the file has in a run's directory, if `path` has another.
    """
    version = content.get("format", 1)
    if version not in range(1, FORMAT + 1):
        raise UsageError(
            f"{path.parent} has format {version}, and this version of trainer-cli reads up to format {FORMAT}. "
            "Upgrade trainer-cli."
        )
    try:
        for migration in MIGRATIONS[version - 1 :]:
            migration(path.with_name(file_name or path.name), content, config or {})
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{path} is damaged: {error!r}") from None
    return content | {"format": FORMAT}


def _to_format_2(path: Path, content: Content, config: Content) -> None:
    if path.name == "config.yaml":
        for node in content.values():
            if isinstance(node, dict) and "_target_" in node:
                node["_target_"] = FORMAT_1_TARGETS.get(node["_target_"], node["_target_"])
                _add_missing(node, ADDED_IN_FORMAT_2.get(node["_target_"], {}))
        if "augment" in content["data"]:
            _add_missing(
                content["data"]["augment"], {"grown_at": 0.5, "zoom": 0.0, "jitter": 0.0, "mixup": 0.0, "cutmix": 0.0}
            )
        _add_missing(content["early_stopping"], {"tolerance": 0.0})
        _add_missing(content, {"ema": 0.0, "auto_batch_steps": 32})
    elif path.name == "schema.json":
        _schema_to_format_2(content)
    elif path.name == "sweep.json":
        _pin_format_1_defaults(content["space"])
    elif path.name == "summary.json":
        content.pop("fingerprint", None)  # it hashed scaled tensors
    elif path.suffix == ".pt":
        content["model"] = _with_encoder(content["model"], config["model"]["_target_"])
        if "optimizer" in content:
            del content["facts"]["fingerprint"]
            content["best"]["weights"] = _with_encoder(content["best"]["weights"], config["model"]["_target_"])
            content["best"]["provisional"] = not content["best"]["scores"]
            content["optimizer"] = dict(enumerate(content["optimizer"]))
            content["sums"] = {name if "/" in name else f"0/{name}": one for name, one in content["sums"].items()}


def _to_format_3(path: Path, content: Content, config: Content) -> None:
    _preserve_training_rules(path, content)
    if path.name == "config.yaml":
        for node in content.values():
            if isinstance(node, dict) and "_target_" in node:
                _add_missing(node, ADDED_IN_FORMAT_3.get(node["_target_"], {}))
        if content.get("format") == 2:  # format 1 had no recipes
            add_recipe_choice(content)
    elif path.name == "sweep.json":
        content["uses_released_defaults"] = True  # they differ by trial, so they can't join the fixed overrides
    elif path.name == "schema.json":
        convert_layout(content, path.with_name("train.log"))


def restore_split_rules(source: Any, schema: Content) -> None:
    """Make `source` select and split rows as it did for a run that has not saved its split membership."""
    if version := schema.get("unsaved_split_format"):
        from trainer.run.legacy_rules import apply_legacy_rules  # which imports torch

        apply_legacy_rules(source, version)
    restore_series_rules(source, schema)


def restore_series_rules(source: Any, schema: Content) -> None:
    """Make `source` align rows to steps as it did for a series run that began in format 1, in new files too."""
    if schema["layout"].get(SERIES_FORMAT_KEY) == 1:
        from trainer.run.legacy_series_rules import apply_format_1_series_rules  # which imports pandas

        apply_format_1_series_rules(source)


def _add_missing(node: Content, settings: Content) -> None:
    node.update({key: value for key, value in settings.items() if key not in node})


def _pin_format_1_defaults(space: Content) -> None:
    """Give a sweep's remaining trials the defaults that its first had."""
    typed = dict(line.partition("=")[::2] for line in space["fixed"]) | {axis["key"]: "" for axis in space["axes"]}
    defaults = FORMAT_1_TIMM if typed.get("model") == "timm" else {}
    if "experiment" not in typed:
        defaults = defaults | FORMAT_1_DEFAULTS.get(typed.get("data", ""), {})
    space["fixed"][:0] = [f"{key}={value}" for key, value in defaults.items() if key not in typed]


def _preserve_training_rules(path: Path, content: Content) -> None:
    """Give a config, and a sweep's remaining trials, the values that format 2 trained with, so that runs compare."""
    if path.name == "config.yaml":
        _add_missing(content, {"recompute_batch_norm": False})
        if content["model"]["_target_"] == "model/resnet":
            _add_missing(content["model"], {"shortcut": "projection", "init": "small_residual"})
    elif path.name == "sweep.json":
        space = content["space"]
        overrides = dict(line.partition("=")[::2] for line in space["fixed"])
        overrides |= {axis["key"]: "" for axis in space["axes"]}
        is_cifar10 = overrides.get("data") == "cifar10" or overrides.get("experiment", "").startswith("cifar10_")
        tolerance = "0.01" if is_cifar10 and content.get("format") == 2 else "0"
        defaults = {"early_stopping.tolerance": tolerance, "recompute_batch_norm": "false"}
        space["fixed"][:0] = [f"{key}={value}" for key, value in defaults.items() if key not in overrides]


def _schema_to_format_2(schema: Content) -> None:
    field = schema.pop("input")
    name = {"image": "images", "table": "rows", "series": "windows", "text": "tokens"}[field["kind"]]
    schema["inputs"], schema["files"], schema["layout"]["legacy"] = {name: field}, {}, True
    if field["kind"] == "series":
        schema["targets"] = [target | {"kind": "point_forecast"} for target in schema["targets"]]
        schema["layout"]["dated"] = bool(field["date"])
    if (target := schema["targets"][0])["kind"] == "next_token":
        target["size"] = target.pop("outputs")


def _with_encoder(weights: Content, model: str) -> Content:
    """Rename the weights of the models whose first layers became their `encoder`."""
    if model in ("model/rnn", "model/gru", "model/lstm"):
        return {re.sub(r"^words\.", "encoder.", name): tensor for name, tensor in weights.items()}
    if model == "model/timm":
        row = weights["head.weight"][0] if weights else None
        unscaled = {} if row is None else {"body.mean": row.new_zeros(len(row)), "body.scale": row.new_ones(len(row))}
        return {re.sub(r"^body\.", "body.network.", name): tensor for name, tensor in weights.items()} | unscaled
    if model != "model/mlp":
        return weights
    layer = re.compile(r"(?<=body\.)\d+")
    first = min((int(found[0]) for name in weights if (found := layer.search(name))), default=0)
    return {layer.sub(lambda found: str(int(found[0]) - first), name): tensor for name, tensor in weights.items()}


MIGRATIONS = [_to_format_2, _to_format_3]

# Settings that a run of format 1 lacks, with the values that it was trained with. So it compares with later runs.
ADDED_IN_FORMAT_2: dict[str, Content] = {
    "model/lenet": {"batch_norm": False, "dropout": 0.0},
    "model/airnet": {"mirror": False},
    "model/timm": {"members": 1},
    "data/table": {"labels": None, "texts": None},
    "data/series": {"id": None, "known": None, "season": 1},
    "data/text": {"labels": None},
    "data/folder": {"labels": None},
}

ADDED_IN_FORMAT_3: dict[str, Content] = {
    "data/folder": {"task": "auto", "ignore": None, "missing": "auto", "sheet": None},
}

FORMAT_1_DEFAULTS = {
    "table": {"model": "mlp"},
    "text": {"model": "lstm"},
    "folder": {"model": "resnet"},
    "cifar10": {"recipe": "none", "data.val_size": "0.1", "early_stopping.tolerance": "0"},
    "series": {
        "model": "lstm",
        "loss": "mse",
        "data.window": "30",
        "data.season": "1",
        "early_stopping.monitor": "rmse",
    },
}
FORMAT_1_TIMM = {
    "model.name": "resnet18.a1_in1k",
    "model.members": "1",
    "model.freeze": "false",
    "model.body_lr_ratio": "0.1",
    "epochs": "10",
}

FORMAT_1_TARGETS = {
    "trainer.data.public.PublicImages": "data/cifar10",
    "trainer.data.text.corpus.Corpus": "data/corpus",
    "trainer.data.sample.FashionSample": "data/fashion_sample",
    "trainer.data.photos.folder.PhotoFolder": "data/folder",
    "trainer.data.himmelblau.Himmelblau": "data/himmelblau",
    "trainer.data.text.pairs.Pairs": "data/pairs",
    "trainer.data.tables.series.SeriesFile": "data/series",
    "trainer.data.tables.table.TableFile": "data/table",
    "trainer.data.text.conll.Conll": "data/tagged",
    "trainer.data.text.documents.Documents": "data/text",
    "trainer.models.airnet.AirNet": "model/airnet",
    "trainer.models.alexnet.AlexNet": "model/alexnet",
    "trainer.models.densenet.DenseNet": "model/densenet",
    "trainer.models.recurrent.Recurrent": "model/gru",
    "trainer.models.lenet.LeNet": "model/lenet",
    "trainer.models.linear.Linear": "model/linear",
    "trainer.models.mlp.MLP": "model/mlp",
    "trainer.models.resnet.ResNet": "model/resnet",
    "trainer.models.seq2seq.Seq2Seq": "model/seq2seq",
    "trainer.models.linear.Softmax": "model/softmax",
    "trainer.models.pretrained.Timm": "model/timm",
    "trainer.models.vgg.VGG": "model/vgg",
    "trainer.engine.optimizers.adagrad": "optimizer/adagrad",
    "trainer.engine.optimizers.adam": "optimizer/adam",
    "trainer.engine.optimizers.adamw": "optimizer/adamw",
    "trainer.engine.optimizers.muon": "optimizer/muon",
    "trainer.engine.optimizers.rmsprop": "optimizer/rmsprop",
    "trainer.engine.optimizers.sgd": "optimizer/sgd",
    "trainer.engine.schedules.Constant": "scheduler/constant",
    "trainer.engine.schedules.Cosine": "scheduler/cosine",
    "trainer.engine.schedules.Exponential": "scheduler/exponential",
    "trainer.engine.schedules.Linear": "scheduler/linear",
    "trainer.engine.schedules.MultiStep": "scheduler/multistep",
    "trainer.engine.schedules.OneCycle": "scheduler/onecycle",
    "trainer.engine.schedules.Plateau": "scheduler/plateau",
    "trainer.engine.schedules.Step": "scheduler/step",
}
