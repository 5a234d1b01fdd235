import shlex
from pathlib import Path

from support import TINY, command, looped


def test_the_suggested_rate_beats_rates_far_from_it():
    overrides = (*TINY, "data.limit=500", "optimizer=sgd")
    done = command("trainer", "find-lr", *overrides, "output=found")
    assert Path("found/lr.png").read_bytes().startswith(b"\x89PNG")
    rate = float(shlex.split(done.stdout.splitlines()[-1])[-1].removeprefix("optimizer.lr="))
    low, suggested, high = (
        looped(*overrides, f"optimizer.lr={rate * f}").early_stopping.scores["loss"] for f in (0.03, 1, 30)
    )
    assert suggested < min(low, high)
