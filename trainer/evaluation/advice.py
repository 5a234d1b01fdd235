"""The overrides that are worth trying after each verdict."""

import math
from collections.abc import Iterator

from trainer.config.compose import usual_config
from trainer.config.settings import Config, Settings
from trainer.data.dataset import Dataset
from trainer.engine.budget import TimeBudget
from trainer.engine.loop import Loop
from trainer.evaluation.verdict import Verdict

FEW_STEPS = 100
MILD_PENALTY = 1e-3  # the most that is advised, and the most that no advice undoes
# By the kind of data, and a model that may be too weak for it.
STRONGER = {
    "image": dict.fromkeys(("softmax", "mlp", "lenet", "rnn", "gru", "lstm"), "resnet"),
    "table": dict.fromkeys(("softmax", "linear"), "ensemble"),
}


def advise(verdict: Verdict, settings: Settings, data: Dataset, loop: Loop) -> list[str]:
    """Return the first remedy that applies, if any does."""
    return next(_remedies(verdict, settings, data, loop), "").split()


def _remedies(verdict: Verdict, settings: Settings, data: Dataset, loop: Loop) -> Iterator[str]:
    if verdict in ("not learning", "underfitting"):
        yield from _unusual_settings(settings)
    if verdict == "not learning":
        if loop.step < FEW_STEPS:
            yield _longer(10, settings, loop)
        rate = settings.optimizer.get("lr", 1e-3)
        if rate > _defaults(settings).get("optimizer", {}).get("lr", 0) / 1.01:  # any lower, and it would be undone
            yield f"optimizer.lr={rate / 10:.2g}"
    elif verdict == "underfitting":  # where nothing plainly limits the model, the error is as likely the data's noise
        if settings.transfer.freeze:
            yield "model.freeze=false"
        if stronger := STRONGER.get(data.source.gives, {}).get(settings.choices["model"]):
            yield f"model={stronger}"
    elif verdict == "overfitting":
        yield from _regularisers(settings, data)
    elif verdict == "still improving":
        yield _longer(2, settings, loop)
    else:
        yield from _better_validation(settings)


def _longer(times: int, settings: Settings, loop: Loop) -> str:
    if settings.time_limit and isinstance(loop.budget, TimeBudget) and loop.step < loop.budget.max_steps:
        return f"time_limit={math.ceil(times * max(settings.time_limit, loop.budget.times.setup))}"
    return f"epochs={times * len(loop.history)}"


def _defaults(settings: Settings) -> Config:
    choices = settings.choices
    return usual_config(choices["data"], choices["model"], choices["optimizer"], choices.get("recipe", "none"))


def _unusual_settings(settings: Settings) -> Iterator[str]:
    """Yield the defaults of the settings that are far enough from them to hold a model back."""
    defaults = _defaults(settings)
    usual, optimizer = defaults.get("optimizer", {}), settings.optimizer
    if "lr" in usual and not usual["lr"] / 10 <= optimizer["lr"] <= usual["lr"] * 10:
        yield f"optimizer.lr={usual['lr']:g}"
    yield from (f"penalty.{name}=0" for name, weight in vars(settings.penalty).items() if weight > MILD_PENALTY)
    if "weight_decay" in usual and optimizer.get("weight_decay", 0) > max(20 * usual["weight_decay"], 1e-3):
        yield f"optimizer.weight_decay={usual['weight_decay']:g}"
    if settings.model.get("dropout", 0) > 0.5:
        yield "model.dropout=0.1"
    usual = defaults.get("model", {})
    for name in ("width", "hidden"):
        if all(isinstance(node.get(name), int) for node in (usual, settings.model)) and settings.model[name] < 32:
            yield f"model.{name}={usual[name]}"


def _regularisers(settings: Settings, data: Dataset) -> Iterator[str]:
    if len(data.train) == settings.splitting.limit:
        yield f"data.limit={4 * len(data.train)}"
    if settings.data.get("augment", {}).get("crop") == 0 and settings.choices["model"] != "softmax":
        yield f"data.augment.crop={max(1, min(data.schema.input.shape[1:]) // 16)}"
    if settings.choices["data"] == "folder" and settings.choices["model"] != "timm":
        yield "model=timm"
    if settings.model.get("dropout", 1) < 0.4:
        yield "model.dropout=0.5"
    if settings.penalty.l2 < MILD_PENALTY:
        yield f"penalty.l2={min(max(10 * settings.penalty.l2, 1e-4), MILD_PENALTY):g}"


def _better_validation(settings: Settings) -> Iterator[str]:
    if settings.data.get("test_path"):
        yield "data.val_path=FILE"
    elif settings.data.get("val_path"):
        yield "data.val_path=null"
    elif not settings.splitting.folds and settings.splitting.val_size < 0.4:
        yield f"data.val_size={min(2 * settings.splitting.val_size, 0.4):g}"
