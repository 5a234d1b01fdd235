"""On a clock that the steps themselves advance, so that the machine's speed plays no part."""

import itertools
import sys
import time
from types import SimpleNamespace

import pytest
from support import TINY, config, resumed, stopped_after, trained

from trainer.config.settings import Settings
from trainer.data.builtin.public import FashionSample
from trainer.engine import budget
from trainer.engine.distributed import DistributedContext
from trainer.engine.learner import Learner
from trainer.errors import UsageError
from trainer.training.build import build_components

UNCAPPED = [line for line in TINY if not line.startswith("epochs")]


@pytest.fixture
def clock(monkeypatch):
    """`pace` is the seconds that a step takes, given those that have passed."""
    state, step, zero = SimpleNamespace(now=0.0, factors=[], pace=lambda now: 1.0), Learner.step, time.monotonic()

    def timed(learner, batch, factor, sums):
        state.now += state.pace(state.now)
        state.factors.append(factor)
        return step(learner, batch, factor, sums)

    monkeypatch.setattr(Learner, "step", timed)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: zero + 5 + state.now))
    monkeypatch.setattr(
        "trainer.training.build.TimeLimit", lambda seconds, _, *rest: budget.TimeLimit(seconds, zero, *rest)
    )
    monkeypatch.setattr("trainer.engine.loop.time", SimpleNamespace(monotonic=itertools.count(0, 0.001).__next__))
    return state


@pytest.mark.parametrize("scheduler", ["linear", "cosine", "onecycle", "step", "multistep", "exponential"])
@pytest.mark.parametrize("pace", [lambda now: 1.0, lambda now: 0.5 if now < 20 else 2.0, lambda now: 2 - now / 40])
def test_the_run_ends_annealed_and_scored_on_time(clock, scheduler, pace):
    clock.pace = pace
    summary = trained(*UNCAPPED, "time_limit=1m", f"scheduler={scheduler}").summary()
    assert 5 + clock.now == pytest.approx(60, abs=2.5)
    assert summary["status"] == "finished" and summary["epochs"] == summary["planned_epochs"] and summary["test"]
    assert max(clock.factors) > 0.75 and clock.factors[-1] < 0.06


def test_a_limit_may_hold_less_than_an_epoch_or_no_time_at_all(clock):
    run = trained(*UNCAPPED, "batch_size=2", "time_limit=40")
    assert len(run.history()) == 1 and 10 <= len(clock.factors) < 35 and clock.factors[-1] < 0.15
    assert trained(*UNCAPPED, "time_limit=0.01").summary()["status"] == "finished"


def test_the_time_decides_unless_epochs_are_set_too(clock):
    assert trained(*UNCAPPED, "time_limit=2m").summary()["epochs"] > 20
    assert trained(*UNCAPPED, "time_limit=1h", "epochs=3").summary()["epochs"] == 3


def test_a_resumed_run_uses_what_is_left_of_its_time(clock):
    with stopped_after(21):
        trained(*UNCAPPED, "time_limit=1m", "output=run")
    clock.now += 1000
    resumed("run")
    assert len(clock.factors) == pytest.approx(55, abs=2) and clock.factors[-1] < 0.06
    with pytest.raises(UsageError, match="Raise time_limit"):
        resumed("run", "optimizer.lr=0.1")
    resumed("run", "time_limit=2m")
    assert len(clock.factors) == pytest.approx(115, abs=3) and clock.factors[-1] < 0.06


def test_times_are_written_as_people_write_them():
    seconds = [config(f"time_limit={text}")["time_limit"] for text in ("90", "90s", "1.5m", "5min", "1h30m")]
    assert seconds == [90, 90, 90, 300, 5400]
    for text in ("0s", "-1", "soon", "5 minutes"):
        with pytest.raises(UsageError, match="90s, 5m"):
            config(f"time_limit={text}")


@pytest.mark.parametrize(("first", "steps"), [(15, 40), (100, 14)])
def test_a_slow_first_step_sets_no_pace_and_leaves_time_to_train(clock, first, steps):
    clock.pace = lambda now: 1.0 if now else first
    trained(*UNCAPPED, "time_limit=1m")
    assert len(clock.factors) == pytest.approx(steps, abs=3) and clock.factors[-1] < 0.15


def test_compiling_costs_none_of_the_time(clock, monkeypatch):
    monkeypatch.setattr("torch.compile", lambda model: model)
    monkeypatch.setenv("CXX", sys.executable)
    clock.pace = lambda now: 1.0 if now else 100
    trained(*UNCAPPED, "time_limit=1m", "compile=true")
    assert len(clock.factors) == pytest.approx(55, abs=3)


def test_a_download_costs_none_of_the_time(monkeypatch):
    monkeypatch.setattr(FashionSample, "waited", 600.0)
    asked = time.monotonic() - 610
    loop = build_components(
        Settings.of(config(*UNCAPPED, "time_limit=1m")), DistributedContext(), start_time=asked
    ).loop
    assert loop.budget.limit.start_time == pytest.approx(asked + 600)
