"""Predicting the next steps of a series."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainer.metrics import LOSS, MAE, MASE, R2, RMSE
from trainer.schema import Batch, Columns, FigureData, Forecast, Schema, Scores, State
from trainer.tasks.regression import Regression
from trainer.tasks.task import Answers, Decoded, Decoding, Predictions
from trainer.values import Loss

BANDS = ("prediction", "lower", "upper")
MOST_PANELS = 4
STRETCHES = (0.7, 3.0)
MOST_SURPRISE = 10  # times its past errors that seasonal naive may be off, so that one launch outweighs no other series
BOUND_WEIGHT = 0.5  # of the bounds' losses, beside the forecast's


class SeriesRegression(Regression):
    """A regression on the next steps of a series."""

    plots_predictions = True

    def build_prediction_figure(self, columns: Columns, rows: np.ndarray, decoded: Decoded) -> FigureData:
        return forecast_figure(self.target, columns, rows, decoded)


class Forecasting(SeriesRegression):
    """Outputs are (N, 3 * horizon): the forecasts, their lower bounds and their upper bounds.

    Targets have the same shape: the true values, seasonal naive's errors, and its mean errors up to each step. The
    loss and MASE are in units of that mean at the origin, so that series of any size count alike.
    """

    losses, metrics, monitor = ("l1", "mse", "huber"), (LOSS, MASE, RMSE, MAE, R2), "mase"

    def __init__(self, target: Forecast, schema: Schema, settings: Loss, counts: Tensor) -> None:
        super().__init__(target, schema, settings, counts)
        self.tail = (1 - target.interval) / 2
        self.loss_name = f"{self.loss_name} with a {target.interval:g} interval"

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self._losses(self._errors(outputs, targets)).sum() / self.target.steps

    def _errors(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return (N, 3, horizon) scaled distances above the truth, which are 0 where that is unknown."""
        truth, naive, means = targets.unflatten(1, (3, -1)).split(1, 1)
        least = naive.nanmean(2, keepdim=True).nan_to_num() / MOST_SURPRISE
        unit = means[..., :1].nan_to_num(1.0).maximum(least)
        return (outputs.unflatten(1, (3, -1)) - truth.nan_to_num()) / unit * ~truth.isnan()

    def _losses(self, errors: Tensor) -> Tensor:
        """Return the forecast's distance from the truth, plus the pinball loss of each bound."""
        middle, lower, upper = errors.unbind(1)
        pinball = lower.relu() + (-upper).relu() + self.tail * (upper - lower)
        return self.distance(middle, torch.zeros_like(middle), reduction="none") + BOUND_WEIGHT * pinball

    def init_state(self) -> State:
        """Add sums of the loss, of the scaled errors, and of the true values within the bounds."""
        return super().init_state() | {"scaled": torch.zeros(3, dtype=torch.float64)}

    def update(self, state: State, outputs: Tensor, targets: Tensor) -> None:
        super().update(state, outputs[:, : self.target.steps], truth := targets[:, : self.target.steps])
        errors = self._errors(outputs, targets)
        inside = (errors[:, 1] <= 0) & (errors[:, 2] >= 0) & ~truth.isnan()
        terms = self._losses(errors), errors[:, 0].abs(), inside
        state["scaled"] += torch.stack([term.sum(dtype=state["scaled"].dtype) for term in terms])

    def compute(self, state: State) -> Scores:
        loss, mase, _ = (state["scaled"] / state["moments"][0]).tolist()
        scores = super().compute(state) | {"loss": loss, "mase": mase}
        return {metric.name: scores[metric.name] for metric in self.metrics}

    def remarks(self, state: State) -> list[str]:
        held = (state["scaled"][2] / state["moments"][0]).item()
        naive = (
            "repeats the last season" if self.target.season_in(self.schema.input.window) > 1 else "is the last value"
        )
        return [f"The {self.target.interval:.0%} interval holds {held:.0%} of the true values. The baseline {naive}."]

    def stretch(self, batches: list[Answers]) -> float:
        """Return by what factor the intervals must grow to hold their share of these held-out values.

        It is split conformal prediction (Romano, Patterson and Candès, 2019), kept nearer to 1 where there are few.
        """
        _, targets, outputs = Answers.join(batches)
        (middle, lower, upper), truth = outputs.unflatten(1, (3, -1)).unbind(1), targets[:, : self.target.steps]
        needed = (truth - middle).abs() / torch.where(truth < middle, middle - lower, upper - middle).clamp(min=1e-30)
        if not len(needed := needed[~truth.isnan()].numpy()):
            return 1.0
        horizons = len(targets) / self.target.steps + 1
        return float(np.clip(np.quantile(needed, self.target.interval), *STRETCHES) ** (horizons / (horizons + 3)))

    def name_outputs(self, values: Tensor) -> dict[str, Tensor]:
        return dict(zip(BANDS, values.split(self.target.steps, 1), strict=True))

    def decode(self, values: Tensor, batch: Batch, model: Any, decoding: Decoding) -> Decoded:
        """Keep the digits that float32 has, which for a small series are not those of a large one."""
        sizes = (values[:, : self.target.steps] - self.target.mean).abs().amax(1, keepdim=True).clamp(min=1e-30)
        shift = 10 ** (5 - sizes.log10().floor()).clamp(-20, 20)
        rounded = torch.where(
            shift >= 1, (values * shift).round() / shift, (values * shift).round() * (1 / shift).round()
        )
        return {
            name: one.numpy() for name, one in self.name_outputs(rounded.where(values.isfinite(), torch.nan)).items()
        }

    def in_own_units(self, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        truth, bands = super().in_own_units(predictions)
        return truth[:, : self.target.steps], bands[:, : self.target.steps]

    def figures(self, predictions: Predictions) -> list[FigureData]:
        return [*super().figures(predictions), backtest_figure(self, predictions)]


class PointForecasting(SeriesRegression):
    """For runs of format 1: a regression on each of the next steps."""

    def figures(self, predictions: Predictions) -> list[FigureData]:
        return [*super().figures(predictions), backtest_figure(self, predictions)]


def backtest_figure(task: Regression, predictions: Predictions) -> FigureData:
    origins, _, outputs = Answers.join(predictions.batches)
    bands = {name: values.numpy() for name, values in task.name_outputs(task(outputs)).items()}
    return forecast_figure(task.target, predictions.columns, origins.numpy(), bands)


def forecast_figure(target: Any, steps: Columns, origins: np.ndarray, bands: Decoded) -> FigureData:
    """Describe a few series, from the smallest to the largest. `bands` are (origins, horizon), by their names.

    Of each series' forecasts, those are taken that follow one another without overlap, and end with its last.
    """
    truth, names, panels = steps.targets[target.name], steps.groups[origins], []
    firsts = np.sort(np.unique(names, return_index=True)[1])
    by_size = names[firsts[np.argsort(np.abs(bands["prediction"][firsts]).mean(1), kind="stable")]]
    for name in dict.fromkeys(by_size[(2 * np.arange(MOST_PANELS) + 1) * len(by_size) // (2 * MOST_PANELS)]):
        own, rows = np.flatnonzero(names == name), np.flatnonzero(steps.groups == name)
        joined, starts = np.full((3, len(rows)), np.nan), origins[own] - rows[0]
        drawn = ((starts[-1] - starts) % target.steps == 0) | (starts == starts[0])
        for place, start in zip(own[drawn], starts[drawn], strict=True):
            forecast = np.stack([bands.get(band, bands["prediction"])[place] for band in BANDS])
            joined[:, start : start + target.steps] = forecast[:, : len(rows) - start]
        panels.append({"title": name, "times": steps.names[rows], "truth": truth[rows], "bands": joined})
        panels[-1]["origins"] = starts[drawn]
    about = {"name": target.name, "horizon": target.steps, "interval": getattr(target, "interval", None)}
    return FigureData("forecast", about | {"panels": panels, "series": len(firsts)})
