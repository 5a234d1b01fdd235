import pytest
from support import TINY, trained

from trainer.sweep.pruning import Curve, Pruner, is_behind


def rising(epochs, top, done=None):
    return Curve([top * (0.8 + 0.2 * epoch / epochs) for epoch in range(1, (done or epochs) + 1)], epochs)


SHORT = [rising(5, top) for top in (0.88, 0.89, 0.90)]


def test_a_long_trial_is_not_judged_by_where_short_ones_ended():
    assert not any(is_behind(rising(50, 0.9, done), SHORT) for done in range(1, 50))


def test_a_hopeless_trial_goes_once_it_has_had_its_grace_and_there_are_leaders():
    assert [is_behind(rising(10, 0.5, done), SHORT) for done in (1, 2, 3)] == [False, True, True]
    assert not is_behind(rising(10, 0.5, 5), SHORT[:2])


@pytest.mark.parametrize(("scheduler", "pruned"), [("step", True), ("multistep", False)])
def test_only_schedules_of_one_shape_are_rivals(scheduler, pruned):
    for seed in range(3):
        trained(*TINY, "scheduler=step", "model.width=64", "optimizer.lr=0.01", f"seed={seed}", f"output=sweep/{seed}")
    late = trained(*TINY, f"scheduler={scheduler}", "optimizer.lr=1e-9", "output=sweep/3")
    late.write_summary(late.summary() | {"status": "interrupted"})
    assert Pruner(late)(late.history()[:1]) == pruned
