import csv
import os
import shlex
import signal
from pathlib import Path

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from support import (
    TINY,
    assert_same_run,
    command,
    events,
    fails_in_torch,
    limiting_files,
    send,
    start,
    trained,
    wait_for,
    with_faulty_model,
    write_table,
)

from trainer.cli.board import Links
from trainer.platforms import WINDOWS
from trainer.run.find import runs_under
from trainer.run.folder import Run

RATE = "optimizer.lr=tag(log,interval(1e-4,1e-1))"


def trials(folder="sweep"):
    return runs_under([Path(folder)])


def test_a_grid_over_groups_and_values_ranks_its_trials_and_names_the_winner():
    shared = "data.limit=100", "epochs=2", "device=cpu"
    done = command("train", "model=lenet,mlp", "-m", "optimizer.lr=1e-5,1e-2", "seed=0,1", *shared, "output=sweep")
    runs = trials()
    assert [run.path.name for run in runs] == list("01234567")
    assert_same_run(runs[7], trained("model=mlp", "optimizer.lr=1e-2", "seed=1", *shared))

    header, first, *_ = done.stdout.splitlines()
    assert header.split()[:4] == ["#", "run", "model", "optimizer.lr"] and "seed" not in header
    assert "±" in first and done.stdout.count("(n=2)") == 5  # and the winner's test score
    winner = shlex.split(next(line for line in done.stdout.splitlines() if line.startswith("command")))[2:]
    best = max(
        (runs[int(number)] for number in first.split()[1].split(",")), key=lambda r: r.summary()["val"]["accuracy"]
    )
    assert "optimizer.lr=0.01" in winner
    assert_same_run(trained(*winner), best)
    assert Path("sweep/scores.png").read_bytes().startswith(b"\x89PNG")

    command("trainer", "compare", "sweep", "--csv", "table.csv")
    rows = list(csv.DictReader(Path("table.csv").read_text("utf-8-sig").splitlines()))
    assert {Path(row["run"]).name: float(row["score"]) for row in rows} == {
        run.path.name: run.summary()["val"]["accuracy"] for run in runs
    }

    Path("links").mkdir()
    if Links(Path("sweep").absolute(), Path("links")).add_new() and not WINDOWS:
        assert "summary/val_accuracy" in {tag for tag, _, _ in events("links/7 model=mlp optimizer.lr=0.01 seed=1")}


@fails_in_torch
def test_each_kind_of_failure_is_one_failed_row():
    faults = "model.fault=raise,diverge,memory,kill,exit,none"
    done = command("train", "-m", *with_faulty_model(), faults, "output=sweep")
    assert [run.summary()["status"] for run in trials()] == ["failed"] * 5 + ["finished"]
    lines = [" ".join(part.split()) for part in done.stderr.split("\ntrial ")[1:]]
    reasons = "a bug of the user's", "NaN", "Out of memory", "killed", "SystemExit", "val accuracy"
    assert all(reason in line for reason, line in zip(reasons, lines, strict=True))
    assert "Traceback" in Path("sweep/0/train.log").read_text("utf-8") and "Traceback" not in done.stderr


def test_the_exit_status_says_that_no_trial_finished():
    done = command("train", "-m", *TINY, "optimizer=sgd", "optimizer.lr=1e20,1e30", status=1)
    assert "No trial finished" in done.stderr


def test_a_search_that_is_stopped_goes_on_and_can_be_extended():
    arguments = (*with_faulty_model(), "model.pause=0.03", "search=tpe", "search.trials=8", RATE)
    with start("train", "-m", *arguments, "output=sweep") as process:
        wait_for(Path("sweep/3/last.pt").exists, process)
        send(process, signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode == 130 and "val accuracy" in output and "trainer resume sweep --trust" in output
    before = {path: path.read_bytes() for number in "012" for path in Path("sweep", number).glob("[!.]*.*")}

    assert "--trust" in command("trainer", "resume", "sweep", status=2).stderr
    assert "can't change" in command("trainer", "resume", "sweep", "--trust", "epochs=9", status=2).stderr
    command("trainer", "resume", Path("sweep").absolute(), "--trust", "search.trials=10", cwd="/")
    assert before == {path: path.read_bytes() for path in before}
    assert {run.summary()["status"] for run in trials()} <= {"finished", "pruned"}
    rates = [run.config()["optimizer"]["lr"] for run in trials()]
    assert len(set(rates)) == 10 and all(1e-4 <= rate <= 0.1 for rate in rates)
    study = optuna.load_study(study_name="sweep", storage=JournalStorage(JournalFileBackend("sweep/study.journal")))
    assert [trial.params["optimizer.lr"] for trial in study.trials] == rates

    command("train", "-m", *arguments, "model.pause=0", "search.trials=10", "output=unbroken")
    assert [run.config()["optimizer"]["lr"] for run in trials("unbroken")] == rates


def test_hopeless_trials_are_pruned_and_not_tested():
    rates = "optimizer.lr=0.01,0.011,0.012,1e-7"
    command("train", "-m", *TINY, "epochs=10", rates, "search.prune=true", "output=sweep")
    summary = trials()[3].summary()
    assert summary["status"] == "pruned" and summary["epochs"] < 5 and "test" not in summary


def test_parallel_folds_share_out_the_cores():
    folds = "data.folds=3", "data.fold=range(3)"
    two_threads = os.environ | {"OMP_NUM_THREADS": "2"}
    done = command("train", "-m", *TINY, *folds, "search.jobs=2", "output=sweep", env=two_threads)
    assert "(n=3)" in done.stdout
    assert len({run.summary()["fingerprint"] for run in trials()}) == 3
    assert " 1 thread" in trials()[0].summary()["device"]


def test_submitit_runs_the_trials_and_one_may_fail():
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    arguments = *with_faulty_model(), "model.fault=raise,none", "hydra/launcher=submitit_local"
    command("train", "-m", *arguments, "output=sweep")
    assert [Run(Path("sweep", number)).summary()["status"] for number in "01"] == ["failed", "finished"]
    assert list(Path("sweep/launcher/.submitit").iterdir())


def test_a_mistake_in_the_data_ends_the_sweep_as_a_mistake_and_frees_its_folder():
    write_table()
    arguments = "-m", "data=table", "data.path=table.csv", "seed=0,1", "epochs=1", "output=sweep"
    assert "Did you mean 'price'" in command("train", *arguments, "data.target=prize", status=2).stderr
    assert not list(Path("sweep").glob("[!.]*"))


def test_each_trial_gets_the_time_limit_and_draws_nothing():
    done = command("train", "-m", "model=mlp", "data.limit=100", "time_limit=1", "seed=0,1", "output=sweep")
    summaries = [Run(Path("sweep", name)).summary() for name in "01"]
    assert all(summary["status"] == "finished" for summary in summaries) and not list(Path("sweep").glob("*/*.png"))
    assert "trainer report sweep" in done.stdout


def test_a_full_disk_stops_the_sweep_and_resuming_finishes_it_on_the_same_data_only():
    frame = write_table(grade=["a"] * 83 + ["b"] * 37)
    folds = "data.folds=3", "data.fold=range(3)", "loss.class_weights=balanced"
    arguments = "-m", "data=table", "data.path=table.csv", "data.target=grade", *folds, "epochs=1", "output=sweep"
    assert "trainer resume sweep" in command("train", *arguments, status=1, **limiting_files(100_000)).stderr
    assert len(trials()) == 1

    frame[1:].to_csv("table.csv", index=False)
    before = {path: path.read_bytes() for path in Path("sweep").rglob("[!.]*.*")}
    assert "data has changed" in command("trainer", "resume", "sweep", status=2).stderr
    assert before == {path: path.read_bytes() for path in Path("sweep").rglob("[!.]*.*")}

    frame.to_csv("table.csv", index=False)
    assert "(n=3)" in command("trainer", "resume", "sweep").stdout


def test_a_trial_whose_process_was_killed_is_tried_again_on_resuming():
    command("train", "-m", *with_faulty_model(), "model.fault=kill_once,raise", "output=sweep", status=1)
    assert "trial 1" not in command("trainer", "resume", "sweep", "--trust").stderr
    assert [run.summary()["status"] for run in trials()] == ["finished", "failed"]
