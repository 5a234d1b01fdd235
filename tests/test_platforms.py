"""What Windows needs. Elsewhere it is pretended, so that these run everywhere."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from unittest import mock

import pytest
from support import TINY, command, config, events, resumed, stopped_after, trained, with_faulty_model, write_table

from trainer import platforms
from trainer.config.overrides import parse, quote
from trainer.engine.distributed import TorchrunContext
from trainer.errors import WriteError
from trainer.report.leaderboard import run_names
from trainer.run.folder import Run
from trainer.run.origin import Origin
from trainer.sweep.trial import run_trial

WORDS = [
    "a b",
    "data.path=C:\\資料 (1)\\",
    "lr=tag(log,interval(1,2))",
    "target=[a,b]",
    "x='a,b'",
    'say "hi"',
    "a&b",
    "",
]
REALLY_WINDOWS = platforms.WINDOWS


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(platforms, "WINDOWS", True)


@contextmanager
def held(path):
    """Keep a file open, as Excel does."""
    replace = Path.replace

    def refusing(source, target):
        if Path(target) == path:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    with path.open("rb") if REALLY_WINDOWS else mock.patch.object(Path, "replace", refusing):
        yield


def test_a_printed_command_can_be_pasted_into_this_systems_shell():
    line = platforms.command_line([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *WORDS])
    assert json.loads(subprocess.run(line, shell=True, capture_output=True, check=True).stdout) == WORDS


def test_cmd_gets_double_quotes(windows):
    assert platforms.command_line(["train", "a=b,c", *WORDS[:2]]) == 'train a=b,c "a b" "data.path=C:\\資料 (1)\\\\"'


def test_the_single_quotes_that_cmd_passes_on_are_taken_off_an_override(windows, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train", "'data.target=[a,b]'", "x='a,b'", "'Hello'"])
    assert platforms.command_arguments() == ["data.target=[a,b]", "x='a,b'", "'Hello'"]


def test_wildcards_are_expanded_but_not_a_question(windows):
    Path("[a]").mkdir()
    for name in ("[a]/2.png", "[a]/1.png", "Why1"):
        Path(name).touch()
    found = platforms.expand_wildcards(["[a]/*.png", "Why?", "*.jpg"])
    assert [Path(one).name for one in found] == ["1.png", "2.png", "Why?", "*.jpg"]


@pytest.mark.parametrize("key", ["hydra.run.dir", "+model.weights", "data.path"])
@pytest.mark.parametrize("path", [r"\\server\share\runs", r"C:\new\(1)", "..\\up\\"])
def test_a_windows_path_keeps_its_backslashes_under_any_key(key, path):
    assert parse(quote(f"{key}={path}")).value() == path


def test_runs_on_two_drives_are_named_in_full():
    entries = [SimpleNamespace(run=Run(PureWindowsPath(path))) for path in ("C:/runs/a", "C:/runs/b", "D:/c")]
    assert [run_names(some)[entries[0].run.path] for some in (entries[:2], entries)] == ["a", "C:/runs/a"]


def test_a_pipe_is_utf8_whatever_the_code_page():
    write_table(grade=["貓", "개"] * 60)
    trained("data=table", "data.path=table.csv", "data.target=grade", "epochs=1")
    legacy = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert {"貓", "개"} & set(command("trainer", "predict", "latest", "table.csv", env=legacy).stdout)


@pytest.mark.parametrize("name", ["metrics.csv", "summary.json", "curves.png"])
def test_a_file_that_another_program_holds_costs_no_run_and_no_data(name, caplog):
    run = trained(*TINY, f"figures={name.endswith('png')}")
    with held(run.path / name):
        resumed(run.path, "epochs=4")
    assert run.summary()["status"] == "finished" and len(run.history()) == run.summary()["epochs"] == 4
    assert caplog.text.count("is open in another program") == 1
    resumed(run.path, "epochs=5")
    assert len(run.history()) == 5 and not list(run.path.glob("*.new.*"))


def test_a_checkpoint_that_stays_held_ends_the_run_and_it_resumes(monkeypatch):
    monkeypatch.setattr("trainer.run.files.CHECKPOINT_TIMEOUT_SECONDS", 0.1)
    with stopped_after(5):
        trained(*TINY, "output=run")
    with held(Path("run/last.pt").absolute()), pytest.raises(WriteError, match=r"last\.pt"):
        resumed("run")
    assert resumed("run").summary()["status"] == "finished"


def test_a_brief_hold_is_waited_out(windows):
    action = mock.Mock(side_effect=[PermissionError, PermissionError, "done"])
    assert platforms.retry_on_permission_error(action) == "done"


def test_resuming_only_adds_to_the_events():
    run = trained(*TINY, "histograms=true")
    before = {path: path.read_bytes() for path in run.path.rglob("events.*")}
    resumed(run.path, "epochs=3")
    assert before == {path: path.read_bytes() for path in before}
    assert [step for tag, step, _ in events(run.path / "val") if tag == "loss"] == [1, 2, 3]


def test_gpus_talk_through_gloo_where_there_is_no_nccl(monkeypatch):
    monkeypatch.setattr("torch.distributed.is_nccl_available", lambda: False)
    monkeypatch.setattr(
        "trainer.engine.distributed.DistributedDataParallel", lambda _, process_group, **__: process_group
    )
    assert TorchrunContext.wrap_model(None, None, SimpleNamespace(type="cuda")) is None


def test_a_trial_whose_job_is_requeued_can_go_on():
    faulty = config(*with_faulty_model()[2:], "model.fault=exit", folders=[Path()])
    Path("trial").mkdir()
    (run := Run(Path("trial").absolute())).create(faulty, Origin(code=[str(Path.cwd())]).record())
    with pytest.raises(SystemExit):
        run_trial(run.path, prune=False, trusted=True)
    assert run.summary()["status"] == "interrupted"
