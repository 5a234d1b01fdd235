import csv
import itertools
from pathlib import Path

import pytest
from rich.cells import cell_len
from scipy import stats

from trainer.errors import UsageError
from trainer.report import sweep_plots
from trainer.report.differences import differing
from trainer.report.leaderboard import draw_curves, print_leaderboard, write_csv
from trainer.report.ranking import Entry, Group, contests, within_noise
from trainer.run.folder import Run

NUMBERS = itertools.count()


def entry(score, status="finished", monitor="accuracy", data="abc", test=0.5, model="mlp", **settings):
    run = Run(Path(str(next(NUMBERS))).absolute())
    run.path.mkdir()
    config = {"choices": {"model": model, "data": "table"}, "model": {model: 1}, "seed": 0, "output": str(run.path)}
    run.create(config | settings, {"overrides": [f"model={model}", *(f"{k}={v}" for k, v in settings.items())]})
    facts = {"monitor": monitor, "data": data, "loss": "cross_entropy", "examples": {"val": 1000}}
    scores = {"val": {"loss": 1.0, monitor: score}, "test": {monitor: test}}
    run.write_summary({"status": status, "epochs": 5, "best_epoch": 4, "seconds": 3.0} | facts | scores)
    return Entry.read(run)


def order(*entries):
    return [[group.mean for group in ranking] for ranking in contests(entries)]


def test_validation_ranks_in_the_metrics_direction_and_test_scores_never_do():
    assert order(entry(0.7, test=0.99, lr=1), entry(0.8, test=0.1, lr=2)) == [[0.8, 0.7]]
    assert order(entry(0.8, monitor="loss", lr=1), entry(0.7, monitor="loss", lr=2)) == [[0.7, 0.8]]


def test_an_unfinished_run_never_wins():
    assert order(entry(0.9, "failed"), entry(0.8, "pruned"), entry(0.7)) == [[0.7, 0.8, 0.9]]


def test_other_data_or_another_metric_is_ranked_apart():
    assert order(entry(0.7), entry(0.9, data="other"), entry(0.8, monitor="f1")) == [[0.7], [0.9], [0.8]]


def test_only_what_was_varied_is_shown():
    assert differing([entry(0.7, lr=1, clip=3), entry(0.8, model="vgg", lr=2, clip=3)]) == ["model", "lr"]


def test_seeds_are_grouped_and_noise_is_pointed_out(capsys):
    runs = [entry(score, lr=lr, seed=seed) for lr in (1, 2) for seed, score in enumerate((0.7, 0.8 + lr / 100))]
    print_leaderboard(runs)
    printed = capsys.readouterr().out
    assert "0.7600 ± 0.0849 (n=2)" in printed and "within the noise" in printed
    assert "train model=mlp lr=2 seed=1" in printed


@pytest.mark.parametrize("gap", [0.01, 0.02, 0.025, 0.05])
def test_noise_is_judged_as_a_t_test_does(gap):
    scores = [0.80, 0.81, 0.82], [0.80 + gap, 0.81 + gap, 0.82 + gap]
    groups = [Group([entry(score) for score in group]) for group in scores]
    assert within_noise(*groups) == (stats.ttest_ind(*scores).pvalue > 0.05)


def test_single_runs_are_judged_by_the_size_of_the_validation_split():
    assert within_noise(Group([entry(0.90)]), Group([entry(0.89)]))
    assert not within_noise(Group([entry(0.90)]), Group([entry(0.85)]))


def test_users_text_stays_text(capsys):
    runs = [entry(0.5, column=name) for name in ("[red]", "=1+1", "貓")]
    print_leaderboard(runs)
    assert "[red]" in capsys.readouterr().out
    write_csv(Path("table.csv"), runs)
    rows = csv.DictReader(Path("table.csv").read_text("utf-8-sig").splitlines())
    assert [row["column"] for row in rows] == ["[red]", "'=1+1", "貓"]
    with pytest.raises(UsageError, match="own files"):
        write_csv(runs[0].run.path / "summary.json", runs)


def test_defaults_that_differ_are_shown_with_the_winners_test_score(capsys):
    runs = [entry(0.9, test=0.123), entry(0.8, model="vgg")]
    for run, size in zip(runs, (128, 64), strict=True):
        run.settings["batch_size"], run.summary["parameters"] = size, 1000 * size
    print_leaderboard(runs)
    said = " ".join(capsys.readouterr().out.split())
    assert "model=mlp model.mlp=1 batch_size=128 model=vgg batch_size=64" in said
    assert "128,000" in said and "test accuracy 0.1230" in said


@pytest.mark.parametrize("count", [1, 4, 12])
def test_the_table_fits_80_columns_and_loses_no_setting(count, capsys):
    runs = [entry(0.7 + n / 10, **{f"a_long_setting_{key}": f"값{n}{key}" for key in range(count)}) for n in range(2)]
    print_leaderboard(runs)
    table = capsys.readouterr().out.partition("\n\n")[0]
    assert max(map(cell_len, table.splitlines())) <= 80
    assert all(f"값{n}{key}" in table for n in range(2) for key in range(count))


def test_seeds_are_one_line_in_a_band(monkeypatch):
    runs = [entry(0.8, lr=1, seed=0), entry(0.8, lr=1, seed=1), entry(0.7, lr=2, seed=0)]
    for run, losses in zip(runs, ([3, 1, 0.5], [5, 3], [9, 8]), strict=True):
        run.run.write_history([{"epoch": 1, "train_loss": 0, "val_loss": loss, "val_accuracy": 0.5} for loss in losses])
    figures, panel = [], sweep_plots.panel
    monkeypatch.setattr(sweep_plots, "panel", lambda drawn, *place: figures.append(drawn) or panel(drawn, *place))
    assert draw_curves(Path("curves.png"), contests(runs)[0], runs)
    axes = figures[0].axes[1]
    assert {line.get_label(): list(line.get_ydata()) for line in axes.lines} == {"lr=1": [4, 2], "lr=2": [9, 8]}
    (band,) = axes.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {1, 3, 5}
