"""Types for settings. Annotate a constructor with them, and a wrong value is refused before torch is imported."""

import codecs
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import yaml


@dataclass(frozen=True)
class Rule:
    """A condition on a value, and its wording in an error."""

    text: str
    holds: Callable[[Any], object]


def _is_encoding(name: str) -> bool:
    try:
        return bool(codecs.lookup(name))
    except LookupError:
        return False


def _seconds(text: str) -> float:
    """Parse a time such as 1h30m, and return 0 for what is none."""
    match = re.fullmatch(r"(?:(\d*\.?\d+)h)?(?:(\d*\.?\d+)m(?:in)?)?(?:(\d*\.?\d+)s)?", text)
    return sum(float(n) * unit for n, unit in zip(match.groups("0"), (3600, 60, 1), strict=True)) if match else 0.0


Auto = Literal["auto"]
Count = Annotated[int, Rule("a whole number above 0", lambda value: value > 0)]
Whole = Annotated[int, Rule("a whole number, 0 or more", lambda value: value >= 0)]
Positive = Annotated[float, Rule("a number above 0", lambda value: value > 0)]
NonNegative = Annotated[float, Rule("a number, 0 or more", lambda value: value >= 0)]
Fraction = Annotated[float, Rule("a number from 0 to below 1", lambda value: 0 <= value < 1)]
Factor = Annotated[float, Rule("a number above 0, up to 1", lambda value: 0 < value <= 1)]
Share = Annotated[float, Rule("a number between 0 and 1", lambda value: 0 < value < 1)]
Probability = Annotated[float, Rule("a number from 0 to 1", lambda value: 0 <= value <= 1)]
Seed = Annotated[int, Rule("a whole number from 0 to 2^63 - 1", lambda value: 0 <= value < 2**63)]
Folds = Annotated[int, Rule("a whole number above 1", lambda value: value > 1)]
Widths = Annotated[list[Count], Rule("a list of whole numbers above 0", bool)]
Betas = Annotated[list[Fraction], Rule("two numbers from 0 to below 1", lambda value: len(value) == 2)]

Activation = Literal["relu", "leaky_relu", "elu", "gelu", "silu", "tanh", "sigmoid"]
Device = Literal["auto", "cpu", "cuda", "mps"] | Annotated[str, Rule("cuda:N", re.compile(r"cuda:\d+").fullmatch)]
Cell = Literal["elman", "jordan", "gru", "lstm"]
Precision = Literal["auto", "fp32", "tf32", "bf16", "fp16"]

# Made absolute when it is checked, so that a run resumes from any folder.
Location = Annotated[str, Rule("a path", bool), lambda value: str(Path(os.path.expanduser(value)).absolute())]  # noqa: PTH111

Spelled = Annotated[str, Rule("a time such as 90s, 5m or 1h30m", _seconds), _seconds]
if TYPE_CHECKING:  # checking turns it into seconds
    Duration = float
else:
    Duration = Positive | Spelled

Names = str | Annotated[list[str], Rule("a list of column names", lambda value: len(set(value)) == len(value) > 0)]
Encoding = Annotated[str, Rule("an encoding such as utf-8, big5, gbk or cp949", _is_encoding)]
Separator = Annotated[str, Rule("what separates labels, such as ;", bool)]
Side = Annotated[int, Rule("a number of pixels from 8 to 2048", lambda value: 8 <= value <= 2048)]
DateOrder = Literal["dmy", "mdy", "ymd"]
Missing = str | float | list[str | float] | None
DecimalMark = Literal["point", "comma"]
Task = Literal["auto", "classification", "regression"]


@dataclass(frozen=True)
class ParseOptions:
    """Settings for reading a file that does not show its own dialect."""

    encoding: Encoding | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "ParseOptions":
        return cls(**{one.name: settings.get(one.name) for one in fields(cls)})


@dataclass(frozen=True)
class Splitting:
    """How examples are divided into train, validation and test."""

    limit: Count | None = None
    val_size: Fraction = 0.1
    test_size: Share = 0.15
    folds: Folds | None = None
    fold: Whole = 0

    @property
    def holds_out_validation(self) -> bool:
        """Whether training rows are held out for validation, when the data has no validation split of its own."""
        return bool(self.val_size or self.folds)


@dataclass(frozen=True)
class Requirements:
    """What a model asks of the data. A model's class may return it from a static method `requirements` of its settings.

    Attributes:
        members: Into how many folds the training and validation rows are dealt, for an ensemble. 0 is none.
        text_encoder: The pretrained model whose tokenizer reads texts, or "auto".
        image_encoder: The pretrained model that reads a table's photos.
        takes_columns: Whether an image model also takes the other columns of a table of images, as a second input.
    """

    members: int = 0
    text_encoder: str | None = None
    image_encoder: str | None = None
    takes_columns: bool = False


@dataclass(frozen=True)
class Augmenting:
    """How training images are varied."""

    crop: Whole = 0
    flip: bool = False
    cutout: Whole = 0
    zoom: Fraction = 0.0
    jitter: Fraction = 0.0
    mixup: NonNegative = 0.0
    cutmix: NonNegative = 0.0
    grow: Annotated[float, Rule("a number from 0.5 to below 1", lambda value: 0.5 <= value < 1)] | None = None
    grown_at: Share = 0.5

    @property
    def varies(self) -> bool:
        return self.describe() != "none"

    def describe(self) -> str:
        settings = vars(self) | {"grown_at": self.grow and self.grown_at}
        used = [name if value is True else f"{name} {value:g}" for name, value in settings.items() if value]
        return ", ".join(used) or "none"


@dataclass(frozen=True)
class Loss:
    """What is minimised."""

    name: Literal["auto", "cross_entropy", "mse", "l1", "huber"] = "auto"
    label_smoothing: Fraction = 0.0
    class_weights: Literal["balanced"] | list[Positive] | None = None
    delta: Positive = 1.0
    weights: list[NonNegative] | None = None


@dataclass(frozen=True)
class Transfer:
    """Where the first weights come from, and how far they may move."""

    start_from: Location | None = None
    freeze: bool = False
    body_lr_ratio: Factor = 0.1


@dataclass(frozen=True)
class AutoEpochs:
    """What `epochs=auto` means: enough for about `steps`, within these bounds."""

    steps: Count = 2000
    least: Count = 10
    most: Count = 60


@dataclass(frozen=True)
class Penalty:
    """Adds `l1 * sum(|w|) + l2 * sum(w^2)` to the loss, over weights but not biases or norms."""

    l1: NonNegative = 0.0
    l2: NonNegative = 0.0


@dataclass(frozen=True)
class Stopping:
    """Which weights are best, and how long to wait for better ones."""

    monitor: str = "auto"
    patience: Auto | Whole | None = "auto"
    min_delta: NonNegative = 0.0
    tolerance: Auto | NonNegative = 0.0


@dataclass(frozen=True)
class Search:
    """How a sweep chooses and runs its trials."""

    method: Literal["grid", "random", "tpe"] = "grid"
    trials: Count = 20
    seed: Seed = 0
    prune: bool = False
    jobs: Auto | Count = "auto"
    space: dict[str, Any] = field(default_factory=dict)


def load_yaml(text: str | bytes) -> Any:
    """Parse settings. No tag in them is acted on."""
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))  # which is ten times as fast


def flatten(node: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in node.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
