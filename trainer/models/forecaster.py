"""Makes a forecaster of any model, and the trivial forecaster that it is compared with."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from trainer.models.covariates import MOST_DEVIATIONS, Covariates
from trainer.models.layers import Constant, register_constants
from trainer.models.smoothing import GAIN, TINY, Smoothing, lagged, weighted_mean
from trainer.schema import Schema, Series
from trainer.schema.capabilities import ModelCapabilities, get_capabilities

LOWEST_LOGGED = 0.2  # of a window's mean. Nearer to zero, a logarithm would make too much of small values
HALF_TRUSTED = 100  # horizons of training data, with which the model's correction counts half


class Wrapper(nn.Module):
    """A `model` with what a series needs before and after it."""

    def __init__(self, model: nn.Module, **constants: Tensor) -> None:
        super().__init__()
        self.model = model
        register_constants(self, constants)

    @property
    def capabilities(self) -> ModelCapabilities:
        """Those of the inner model, with a `fit_first_weights` that takes the wrapper's inputs."""
        return replace(get_capabilities(self.model), fit_first_weights=self.fit_first_weights)

    def fit_first_weights(self, windows: Tensor) -> None:
        """Let the inner model initialise itself from what it would get for (N, window, features) `windows`."""
        fit_inner_model = get_capabilities(self.model).fit_first_weights
        if fit_inner_model:
            fit_inner_model(self.compute_model_inputs(windows))

    def compute_model_inputs(self, windows: Tensor) -> Tensor:
        """Map (N, window, features) `windows` to the inner model's inputs."""
        raise NotImplementedError


class Decomposition(NamedTuple):
    """A batch of windows after scaling and smoothing.

    Attributes:
        model_inputs: (N, window, features), for the inner model.
        base_forecast: (N, targets, horizon), the smoothing forecast plus the covariates' effects.
        remainder: (N, targets, window), what smoothing and covariates leave unexplained.
        unit: (N, targets, 1), the remainder's mean absolute value.
        present: (N, targets, window), 0 at missing values and 1 elsewhere.
        size: (N, targets, 1), each window's mean absolute value.
        lowest: (N, targets, 1), each window's minimum.
    """

    model_inputs: Tensor
    base_forecast: Tensor
    remainder: Tensor
    unit: Tensor
    present: Tensor
    size: Tensor
    lowest: Tensor


class Forecaster(Wrapper):
    """Starts from a `Smoothing` forecast, and lets the model correct it from what that leaves of the window.

    Each window is scaled by itself (Kim et al., 2022, on RevIN), in logarithms if it is well above zero, so one model
    serves series of any size. The outputs are, for each target, a horizon of forecasts, of lower and of upper bounds.
    """

    targets: Tensor
    order: Tensor
    floors: Tensor
    spreads: Tensor
    distance: Tensor
    stretch: Tensor

    def __init__(self, model: nn.Module, schema: Schema[Series]) -> None:
        field, targets = schema.input, cast(Any, schema.targets)
        first, columns, places = targets[0], len(field.columns), [field.names.index(one.name) for one in targets]
        # The model gets a target's remainder, and a known column's later values, in that column's place.
        order = list(range(columns))
        for place, name in enumerate([*field.known, *(one.name for one in targets)], columns):
            order[field.names.index(name)] = place
        floors = [-one.mean / one.std if one.never_negative else math.inf for one in targets]
        super().__init__(
            model,
            targets=torch.tensor(places),
            order=torch.tensor(order),
            floors=torch.tensor(floors)[:, None],
            spreads=torch.tensor(field.spreads)[places, None],
            distance=torch.arange(1.0, first.steps + 1).log(),
        )
        self.window, self.horizon, self.history = field.window, first.steps, first.history
        self.covariates = Covariates(field, first.steps, places)
        self.smoothing = Smoothing(field.window, first.steps, first.season_in(field.window), columns, places)
        self.widths = nn.Parameter(torch.zeros(columns * 4))  # of each side, and its growth with the distance
        self.register_buffer("stretch", torch.ones(columns))  # of the intervals, which a backtest may set
        self.first_width = NormalDist().inv_cdf(0.5 + first.interval / 2) * math.sqrt(math.pi / 2)
        self.trust = first.history / (first.history + HALF_TRUSTED * first.steps)
        head = get_capabilities(model).head
        for parameter in head.parameters() if isinstance(head, nn.Linear) else []:
            nn.init.zeros_(parameter)

    def _scaled(self, steps: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the targets' scaled values and where they are present; and each window's size and lowest value."""
        given = steps.index_select(1, self.targets)
        present, given = (~given.isnan()).float(), given.masked_fill(given.isnan(), 0.0)
        size, lowest = weighted_mean(given.abs(), present), given.masked_fill(present == 0, 1e30).amin(-1, keepdim=True)
        shares = given / (size + TINY)
        return shares.clamp(min=1e-3).log().where(lowest > LOWEST_LOGGED * size, shares), present, size, lowest

    def fit_first_weights(self, windows: Tensor) -> None:
        steps = windows.transpose(1, 2)
        self.covariates.fit(steps, *self._scaled(steps)[:2], self.smoothing.season, self.history)
        super().fit_first_weights(windows)

    def compute_model_inputs(self, windows: Tensor) -> Tensor:
        return self._decompose_windows(windows).model_inputs

    def _decompose_windows(self, windows: Tensor) -> Decomposition:
        steps = windows.transpose(1, 2)  # (N, features, window)
        values, present, size, lowest = self._scaled(steps)
        others, effects = self.covariates(steps)
        start, remainder = self.smoothing((values - effects[..., : self.window]) * present, present)
        unit = weighted_mean(remainder.abs(), present) + 1e-6
        features = torch.cat([others, (remainder / unit).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)], 1)
        model_inputs = features.index_select(1, self.order).transpose(1, 2).contiguous()
        base_forecast = start + effects[..., self.window :]
        return Decomposition(model_inputs, base_forecast, remainder, unit, present, size, lowest)

    def forward(self, windows: Tensor) -> Tensor:
        model_inputs, base_forecast, remainder, unit, present, size, lowest = self._decompose_windows(windows)
        corrections = self.model(model_inputs).float()
        corrections = self.trust * corrections.reshape(-1, len(self.targets), 3, self.horizon)

        middle = base_forecast + corrections[:, :, 0] * unit
        below, above = self._widths(remainder.detach(), present, corrections[:, :, 1:]).unbind(2)
        bands = torch.stack([middle, middle.detach() - below, middle.detach() + above], 2)
        bands = bands.clamp(max=20).exp().where((lowest > LOWEST_LOGGED * size)[..., None], bands) * size[..., None]
        if not self.training:
            bands = bands.where(
                ((lowest < self.floors)[..., None]) | (bands > self.floors[..., None]), self.floors[..., None]
            )
        return bands.flatten(1)

    def _widths(self, remainder: Tensor, present: Tensor, corrections: Tensor) -> Tensor:
        """Return (N, targets, 2, horizon) distances to the bounds, from how far the window moves in such a time."""
        longest, changes = max(2, min(self.horizon, self.window // 2)), []
        for lag in (1, longest):
            pairs = present * lagged(present, lag)
            unsure = self.spreads / (1 + pairs.sum(-1, keepdim=True)) ** 2  # a short history proves no calm
            changes.append((weighted_mean((remainder - lagged(remainder, lag)).abs(), pairs) + unsure).log())
        usual = changes[0] + (changes[1] - changes[0]).clamp(min=0) * self.distance / math.log(longest)
        learned = GAIN / 2 * self.widths.view(-1, 2, 2, 1).index_select(0, self.targets)
        learned = learned[:, 0] + learned[:, 1] * self.distance / 2 + corrections.tanh()
        stretch = self.first_width * self.stretch.index_select(0, self.targets)[:, None, None]
        return stretch * (usual[:, :, None] + learned).exp()


class SeasonalNaive(nn.Module):
    """Repeats the latest value at each phase of the season, or else the latest of all. Its bounds are the same."""

    targets: Tensor
    recency: Tensor

    def __init__(self, schema: Schema[Series]) -> None:
        super().__init__()
        field, targets = schema.input, cast(Any, schema.targets)
        past, season = torch.arange(-field.window, 0), targets[0].season_in(field.window)
        same_phase = (torch.arange(targets[0].steps)[:, None] - past) % season == 0
        self.register_buffer("recency", 1 + past + field.window * (1 + same_phase))  # (horizon, window)
        self.register_buffer("targets", torch.tensor([field.names.index(one.name) for one in targets]))

    def forward(self, windows: Tensor) -> Tensor:
        values = windows.transpose(1, 2).index_select(1, self.targets)
        latest = (self.recency.int() * ~values.isnan()[:, :, None]).argmax(-1)
        return values.nan_to_num().gather(2, latest).repeat(1, 1, 3).flatten(1)


class FromLastValue(Wrapper):
    """For runs of format 1: the model predicts a series' change from its last value, given the window's changes."""

    centred: Tensor
    spreads: Tensor
    targets: Tensor

    def __init__(self, model: nn.Module, schema: Schema[Series]) -> None:
        field, calendar = schema.input, 2 * len(schema.input.cycles)
        super().__init__(
            model,
            centred=torch.tensor([1.0] * len(field.columns) + [0.0] * calendar),
            spreads=torch.tensor(field.spreads + [1.0] * calendar),
            targets=torch.tensor([field.names.index(one.name) for one in schema.targets for _ in range(one.outputs)]),
        )

    def compute_model_inputs(self, windows: Tensor) -> Tensor:
        windows = windows.masked_fill(windows.isnan(), 0.0)
        return (windows - windows[:, -1:] * self.centred) / self.spreads

    def forward(self, windows: Tensor) -> Tensor:
        last_values = windows[:, -1, self.targets]
        changes = self.model(self.compute_model_inputs(windows)) * self.spreads[self.targets]
        return last_values.masked_fill(last_values.isnan(), 0.0) + changes


# By the kind of the first target.
WRAPPERS: dict[str, Any] = {"forecast": Forecaster, "point_forecast": FromLastValue}
BASELINES: dict[str, Any] = {"forecast": SeasonalNaive}


def wrap_model(model: nn.Module, schema: Schema) -> nn.Module:
    """Return `model` inside the wrapper that `WRAPPERS` has for the schema's target, if it has one."""
    wrapper_class = WRAPPERS.get(schema.targets[0].kind)
    return wrapper_class(model, schema) if wrapper_class else model


def build_baseline_model(outputs: Tensor, schema: Schema) -> nn.Module:
    """Return the model that `BASELINES` has for the schema's target, or else one that always returns `outputs`."""
    baseline_class = BASELINES.get(schema.targets[0].kind)
    return baseline_class(schema) if baseline_class else wrap_model(Constant(outputs), schema)
