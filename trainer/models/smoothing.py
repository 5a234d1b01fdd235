"""A classical forecast from one window: a level, a damped trend and a seasonal profile.

How long each of them remembers is learned by gradient descent, as in Smyl's winner of the M4 competition (2020, "A
Hybrid Method of Exponential Smoothing and Recurrent Neural Networks for Time Series Forecasting").
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trainer.models.layers import register_constants

GAIN = 10  # these few parameters have far to go, so they learn this many times faster than a network's
LEVEL_MEMORIES = (0.3, 1.0, 3.0, 10.0, 30.0, 300.0)  # steps
# Where learning begins. The first three are in seasons, or in four steps if that is more.
FIRST = {"trend memory": 5, "damping": 8, "season memory": 3, "trend shrinkage": 0.5, "season shrinkage": 2, "odds": 20}
TINY = 1e-12


def weighted_mean(values: Tensor, weights: Tensor, axis: int = -1) -> Tensor:
    return (values * weights).sum(axis, keepdim=True) / (weights.sum(axis, keepdim=True) + 1e-9)


def lagged(values: Tensor, lag: int) -> Tensor:
    """Return the values `lag` steps earlier on the last axis, with zeros before the first."""
    return F.pad(values, (lag, 0))[..., :-lag]


class Smoothing(nn.Module):
    """Forecasts (N, targets, window) values, of which `present` is 1 for the known ones.

    Each of a series' `columns` has its own parameters, of which those at the `targets`' places are used.
    """

    targets: Tensor
    ages: Tensor
    ahead: Tensor
    phases: Tensor
    first: Tensor
    memories: Tensor

    def __init__(self, window: int, horizon: int, season: int, columns: int, targets: list[int]) -> None:
        super().__init__()
        self.window, self.season = window, season
        # They are flat, to get no decay.
        self.rates = nn.Parameter(torch.zeros(columns * len(FIRST)))
        self.blend = nn.Parameter(torch.zeros(columns * 2 * len(LEVEL_MEMORIES)))
        constants = {
            "targets": torch.tensor(targets),
            "ages": torch.arange(window - 1.0, -1, -1),
            "ahead": torch.arange(1.0, horizon + 1),
            "phases": torch.arange(-window, horizon) % season,
            "first": torch.tensor(list(FIRST.values())) * torch.tensor([max(season, 4)] * 3 + [1] * 3),
            "memories": torch.tensor(LEVEL_MEMORIES)[:, None],
        }
        register_constants(self, constants)

    def forward(self, values: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (N, targets, horizon) forecast, and what is left of the window without its three parts."""
        rates = self.first * (GAIN * self.rates.view(-1, len(FIRST)).index_select(0, self.targets)).exp()
        trend_memory, damping, season_memory, trend_shrinkage, season_shrinkage, odds = rates.split(1, 1)

        slope, variance = self._slope(values, present, trend_memory)
        trend = slope * slope**2 / (slope**2 + trend_shrinkage * variance + TINY) * odds / (1 + odds)
        forecast, flat = trend * (-self.ahead / damping).exp().cumsum(-1), values + trend * self.ages
        if self.season > 1:
            profile = self._profile(values + slope * self.ages, present, season_memory, season_shrinkage)
            forecast, flat = forecast + profile[..., self.window :], flat - profile[..., : self.window]

        levels = weighted_mean(flat[:, :, None], present[:, :, None] * self._forgetting(present))
        return forecast + (levels * self._shares()).sum(2), (flat - levels[:, :, 1]) * present

    def _slope(self, values: Tensor, present: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean change for each step, from season to season, and that mean's variance."""
        changes = (values - lagged(values, self.season)) / self.season
        weights = present * lagged(present, self.season) * (-self.ages / memory).exp()
        slope, seasons = weighted_mean(changes, weights), weights.sum(-1, keepdim=True) / self.season
        return slope, weighted_mean((changes - slope) ** 2, weights) / seasons.clamp(min=0.5)

    def _profile(self, values: Tensor, present: Tensor, memory: Tensor, shrinkage: Tensor) -> Tensor:
        """Return each phase's distance from the level, over window and horizon. One that may be noise is shrunk."""
        past = self.phases[: self.window]
        rough = self._by_phase(values - weighted_mean(values, present), present).index_select(-1, past)
        waves = values - self._summed((values - rough) * present) / self._summed(present).clamp(min=0.5)
        profile = self._by_phase(waves, present * (-self.ages / memory).exp())
        profile = profile - profile.mean(-1, keepdim=True)

        seasons = present.sum(-1, keepdim=True) / self.season
        scatter = weighted_mean((waves - self._by_phase(waves, present).index_select(-1, past)) ** 2, present)
        signal, noise = (profile**2).mean(-1, keepdim=True), scatter / (seasons - 1).clamp(min=0.5)
        trust = signal / (signal + shrinkage * noise + TINY) * (seasons / 2).clamp(max=1)
        return (profile * trust).index_select(-1, self.phases)

    def _by_phase(self, values: Tensor, weights: Tensor) -> Tensor:
        seasons = math.ceil(self.window / self.season)
        padded = (F.pad(one, (-self.window % self.season, 0)) for one in (values, weights))
        values, weights = (one.reshape(-1, len(self.targets), seasons, self.season) for one in padded)
        return weighted_mean(values, weights, 2)[:, :, 0]

    def _summed(self, values: Tensor) -> Tensor:
        """Return the sum over the season around each step."""
        reach = self.season // 2
        sums = F.pad(values, (reach + 1, reach)).cumsum(-1)
        return sums[..., 2 * reach + 1 :] - sums[..., : self.window]

    def _forgetting(self, present: Tensor) -> Tensor:
        """Return (N, targets, memories, window) weights, which fall from 1 at the latest known step."""
        latest = (self.ages + self.window * (1 - present)).amin(-1, keepdim=True)
        return ((latest - self.ages).clamp(max=0)[:, :, None] / self.memories).clamp(min=-30).exp()

    def _shares(self) -> Tensor:
        """Return (targets, memories, horizon) shares of the levels. Further ahead, longer memories start with more."""
        blend = GAIN * self.blend.view(-1, 2, len(LEVEL_MEMORIES), 1).index_select(0, self.targets)
        distance = self.ahead.log()
        return (blend[:, 0] + blend[:, 1] * distance / 2 - (self.memories.log() - 0.4 * distance) ** 2 / 2).softmax(1)
