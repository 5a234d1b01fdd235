from pathlib import Path
from types import SimpleNamespace

import pytest
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser

from trainer.config.compose import Composer
from trainer.config.overrides import parse, quote
from trainer.errors import UsageError
from trainer.sweep.folder import Sweep
from trainer.sweep.space import Space, _extend, read_space
from trainer.sweep.study import Study

COMPOSER = Composer()


def space(command):
    typed = command.split()
    return read_space(COMPOSER, [line for line in typed if line != "-m"], "-m" in typed)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("-m model=lenet,resent", "Did you mean 'resnet'"),
        ("-m optimizer.lrr=1,2", "Did you mean 'optimizer.lr'"),
        ("-m optimizer.lr=0.1,abc", "not 'abc'"),
        ("-m model=resnet,lenet model.deep=20", "Did you mean 'model.depth'"),
        ("-m data.folds=3 data.fold=range(4)", "data.folds above 3"),
        ("-m optimizer.lr=interval(0.1,1)", "search=tpe"),
        ("-m search=tpe optimizer.lr=interval(1,0.1)", "low to high"),
        ("-m search=tpe optimizer.lr=tag(log,interval(0,1))", "above 0"),
        ("-m search=tpe optimizer.lr=intreval(0.1,1)", "intreval"),
        ("-m search=tpe model=mlp model.dropout=interval(0,2)", "model.dropout must be"),
        ("-m data=table data.path=nope.csv data.target=y seed=0,1", "nope.csv"),
        ("-m search=tpe early_stopping.monitor=loss,f1", "one score"),
        ("-m search=tpe", "nothing to vary"),
        ("-m search=tpe search.trails=3 seed=0,1", "Did you mean 'search.trials'"),
        ("-m seed=range(1000000000)", "10,000"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(command, expected):
    with pytest.raises(UsageError) as refusal:
        space(command)
    assert expected in str(refusal.value)


def test_hydras_grid_syntax():
    found, search = space("-m model=glob(r*) epochs=range(1,3) optimizer=adam optimizer.betas=[0.9,0.99],[0.8,0.9]")
    assert (found.size, search.prune) == (8, False)
    assert next(found.grid()) == {"model": "resnet", "epochs": "1", "optimizer.betas": "[0.9,0.99]"}


def test_an_experiment_holds_a_space_and_the_command_line_fixes_its_keys():
    found, search = space("experiment=lenet_search data.augment.crop=1")
    assert [axis.key for axis in found.axes] == ["optimizer.lr", "optimizer.weight_decay"]
    assert (search.method, search.prune) == ("tpe", True)
    assert space("experiment=lenet_search data.augment.crop=1 optimizer.lr=0.1 optimizer.weight_decay=0") is None


def search(command, count, outcome=lambda point: ("finished", 0.5), monitor="accuracy"):
    sweep = Sweep(Path.cwd(), *space(command), "", [], "train", False)
    study, entries = Study(sweep), {}
    while len(sweep.points) < count and (point := study.propose()):
        status, score = outcome(point)
        entries[len(entries)] = SimpleNamespace(status=status, score=score, summary={"monitor": monitor, "epochs": 1})
        sweep.points.append(point)
        study.record(entries)
    return sweep.points


def test_each_kind_of_axis_gives_valid_values():
    axes = "batch_size=interval(8,64) epochs=range(2,9,3) model=lenet,mlp clip=tag(log,interval(1e-4,1))"
    points = search(f"-m search=random {axes}", 40)
    assert all(8 <= int(point["batch_size"]) <= 64 for point in points)
    assert {point["epochs"] for point in points} == {"2", "5", "8"}
    assert {point["model"] for point in points} == {"lenet", "mlp"}
    assert 10 < sum(float(point["clip"]) < 0.01 for point in points) < 30


def test_a_small_space_is_covered_once():
    points = search("-m search=tpe model=lenet,mlp seed=range(6)", 20)
    assert len(points) == len({tuple(point.values()) for point in points}) == 12


@pytest.mark.parametrize(("monitor", "sign"), [("accuracy", -1), ("loss", 1)])
def test_tpe_closes_in_on_the_best_in_the_metrics_direction_and_shuns_failures(monitor, sign):
    def outcome(point):
        clip = float(point["clip"])
        return ("failed", None) if clip > 6 else ("finished", sign * abs(clip - 3))

    late = [float(point["clip"]) for point in search("-m search=tpe clip=interval(1,11)", 40, outcome, monitor)[20:]]
    assert sum(abs(clip - 3) < 1 for clip in late) >= 8 and sum(clip > 6 for clip in late) <= 5


@pytest.mark.parametrize(
    "line",
    [
        *("seed=0,0,1", "seed=range(5,0,-2)", "clip=range(0.1,0.5,0.1)", "seed=sort(range(4),reverse=true)"),
        *("seed=int(1.5,2.5)", "model=glob(*,exclude=[l*,s*])", "penalty={l1:0},{l1:1}", "model.width=[1,2],[3]"),
        *("seed=1,2 epochs=1,2 seed=3,4", "seed=1,2 seed=3", "clip=null,1", "seed=${epochs},2"),
        *("data.target=sort(b,a)", "data.target=tag(x,choice(b,a))", "data.target='a,b',c", "data.target=c,[a,b]"),
        *("data.ignore=null,a", "data.ignore=[],[a]", r"data.path=a\,b.csv,c.csv", "data.path=${oc.env:A},b"),
    ],
)
def test_a_grid_has_the_values_that_hydras_own_sweeper_gives(line):
    def values(overrides):
        return {parse(one).get_key_element(): parse(one).value() for one in overrides}

    parsed_overrides = OverridesParser.create().parse_overrides(line.split())
    for override in parsed_overrides:
        COMPOSER.application.bind_override(override)
    (theirs,) = BasicSweeper.split_arguments(parsed_overrides, None)
    ours = _extend(Space([], []), [quote(one, sweep=True) for one in line.split()], COMPOSER)
    assert [values(ours.overrides(point)) for point in ours.grid()] == list(map(values, theirs))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("optimizer=sgd,adam optimizer.momentum=0,0.9", ["sgd 0", "sgd 0.9", "adam"]),
        ("optimizer.momentum=0,0.9 optimizer=adam,sgd", ["adam", "0 sgd", "0.9 sgd"]),
        ("optimizer=adam,sgd optimizer.momentum=0.5", ["adam", "0.5 sgd"]),
        (
            "model=resnet,lenet model.depth=20,32 model.dropout=0,0.5",
            ["resnet 20", "resnet 32", "lenet 0", "lenet 0.5"],
        ),
    ],
)
def test_a_key_applies_to_the_options_that_have_it(command, expected):
    found, search = space(f"-m {command}")
    Sweep(Path(), found, search, "", [], "train", False).save()
    for one in (found, Sweep.load(Path()).space):
        assert [" ".join(line.partition("=")[2] for line in one.overrides(point)) for point in one.grid()] == expected
        assert one.size == len(expected)


def test_a_search_draws_a_key_only_for_the_options_that_have_it():
    found, search = space("search=tpe optimizer=adam,sgd optimizer.momentum=interval(0,0.9)")
    sweep, ended = Sweep(Path(), found, search, "", [], "train", False), {}
    study = Study(sweep)
    for number in range(12):
        sweep.points.append(study.propose())
        ended[number] = SimpleNamespace(status="finished", score=number, summary={"monitor": "loss", "epochs": 1})
        study.record(ended)
    assert [point for point in sweep.points if "optimizer.momentum" not in point] == [{"optimizer": "adam"}]
