import math

import pytest
from support import TINY, assembled, config

from trainer.config.settings import build
from trainer.engine.budget import StepBudget
from trainer.engine.reporter import Reporter
from trainer.engine.signals import Signals


def cosine(step, start):
    return (1 + math.cos(math.pi * (step - start) / (24 - start))) / 2


# Six epochs of four steps, with a warm-up of three.
CURVES = {
    "constant": lambda step: 1,
    "step": lambda step: 0.1 ** (step // 8),
    "multistep": lambda step: 1 if step < 12 else 0.1 if step < 18 else 0.01,
    "exponential": lambda step: 0.01 ** (step // 4 / 5),
    "linear": lambda step: (24 - step) / 21,
    "cosine": lambda step: cosine(step, 3),
    "onecycle": lambda step: cosine(step, 3),
    "plateau scheduler.patience=1 early_stopping.min_delta=9": lambda step: 0.3 ** (max(0, step // 4 - 1) // 2),
}


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("accumulate", [1, 4])
def test_every_step_gets_the_documented_rate(name, accumulate):
    sizes = "epochs=6", f"batch_size={32 // accumulate}", f"accumulate={accumulate}"
    loop = assembled(*TINY, *sizes, *f"scheduler={name}".split(), "scheduler.warmup=3", "optimizer.lr=0.01").loop
    optimizer, rates = loop.learner.optimizer, []
    optimizer.step = lambda: rates.append(optimizer.param_groups[0]["lr"])
    loop.run(Reporter(), Signals())
    warmup = [0.04, 0.28, 0.76] if name == "onecycle" else [1 / 3, 2 / 3, 1]
    assert rates == pytest.approx([0.01 * factor for factor in warmup + [CURVES[name](s) for s in range(3, 24)]])
    assert [row["lr"] for row in loop.history] == rates[3::4]


def test_warmup_and_milestones_as_shares_or_counts():
    node = config("scheduler=multistep", "scheduler.warmup=0.1", "scheduler.milestones=[3,0.9]")["scheduler"]
    schedule = build(node, StepBudget(10, 10))
    assert [schedule.get_lr_scale(step) for step in (4, 9, 29, 30, 90)] == pytest.approx([0.5, 1, 1, 0.1, 0.01])
