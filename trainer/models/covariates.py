"""The columns beside a series' targets, and the calendar."""

import math

import torch
from torch import Tensor, nn

from trainer.models.layers import register_constants
from trainer.models.smoothing import GAIN, lagged, weighted_mean
from trainer.schema import Series
from trainer.schema.features import CYCLES

MOST_DEVIATIONS = 8


class Covariates(nn.Module):
    """Scales a window's columns, and learns the linear effect on each target of the known ones and of the calendar."""

    targets: Tensor
    known: Tensor
    positive: Tensor
    spreads: Tensor
    turns: Tensor

    def __init__(self, field: Series, horizon: int, targets: list[int]) -> None:
        super().__init__()
        known = [field.names.index(name) for name in field.known]
        self.columns, self.horizon = len(field.columns), horizon
        self.stored, self.drivers = self.columns + len(known), len(known) + 4 * len(field.cycles)
        days, places = field.step * torch.arange(1.0, horizon + 1), [*range(self.columns), *known]
        constants = {
            "targets": torch.tensor(targets),
            "known": torch.tensor(known, dtype=torch.int64),
            "positive": torch.tensor(field.positive)[places, None],
            "spreads": torch.tensor(field.spreads)[places, None],
            "turns": 2 * math.pi * days / torch.tensor([CYCLES[cycle] for cycle in field.cycles])[:, None],
        }
        register_constants(self, constants)
        self.effects = nn.Parameter(torch.zeros(self.columns * self.drivers)) if self.drivers else None

    def forward(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """Return the columns about their means in the window, and (N, targets, window + horizon) effects."""
        given = steps[:, : self.stored]
        absent = given.isnan() | (self.positive & (given <= 0))
        given = given.masked_fill(absent, 1.0)
        values = given.abs().clamp(min=1e-30).log().where(self.positive, given) / self.spreads
        present = (~absent).float()
        means = weighted_mean(values[:, : self.columns], present[:, : self.columns])
        if len(self.known):
            means = torch.cat([means, means.index_select(1, self.known)], 1)
        values = ((values - means) * present).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        if self.effects is None:
            return values, nn.functional.pad(torch.zeros_like(values[:, :1]), (0, self.horizon))

        drivers = self._waves(steps[:, self.stored :]) if len(self.turns) else []
        if len(self.known):
            drivers.append(
                torch.cat([values.index_select(1, self.known), values[:, self.columns :, -self.horizon :]], 2)
            )
        weights = self.effects.view(self.columns, -1) * self._gains()
        return values, (torch.cat(drivers, 1)[:, None] * weights.index_select(0, self.targets)[..., None]).sum(2)

    def fit(self, steps: Tensor, values: Tensor, present: Tensor, season: int, history: int) -> None:
        """Start the known columns' effects from a ridge regression of the targets' changes over a season on theirs."""
        if self.effects is None or not len(self.known):
            return
        known, effects = self(steps)[0].index_select(1, self.known), self.effects.view(self.columns, -1)
        for place, own, pairs in zip(
            self.targets.tolist(), values.unbind(1), (present * lagged(present, season)).unbind(1), strict=True
        ):
            causes = ((known - lagged(known, season)) * pairs[:, None]).mT.flatten(0, 1).cpu()
            changes = (own - lagged(own, season)).clamp(-3, 3).flatten().cpu()
            repeats = max(1.0, pairs.sum().item() / history)  # windows overlap, and hold each step this often
            slopes = torch.linalg.solve(causes.T @ causes + repeats * torch.eye(len(self.known)), causes.T @ changes)
            effects[place, -len(self.known) :] = slopes.to(effects.device) / self._gains()[place]

    def _gains(self) -> Tensor:
        return self.spreads[: self.columns] * GAIN / 2

    def _waves(self, waves: Tensor) -> list[Tensor]:
        """Continue each cycle's sine and cosine over the horizon, and add those of twice the frequency."""
        waves = waves.masked_fill(waves.isnan(), 0.0)
        sines, cosines, turn_sines, turn_cosines = waves[:, ::2], waves[:, 1::2], self.turns.sin(), self.turns.cos()
        sine, cosine = sines[..., -1:], cosines[..., -1:]
        sines = torch.cat([sines, sine * turn_cosines + cosine * turn_sines], 2)
        cosines = torch.cat([cosines, cosine * turn_cosines - sine * turn_sines], 2)
        return [sines, cosines, sines * cosines, (cosines**2 - sines**2) / 2]
