import errno
import json
import os
from pathlib import Path

import pytest
import torch
import yaml
from support import TINY, assert_same_run, fails_in_torch, resumed, stopped_after, trained, with_faulty_model

from trainer.errors import RunError, UsageError
from trainer.run.folder import Run
from trainer.run.place import locked


@pytest.fixture
def run():
    with stopped_after(6):
        trained(*TINY, "output=run")
    return Run(Path("run").absolute())


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_write_names_the_path_and_leaves_the_checkpoint_whole(run, monkeypatch, code):
    def fail(_):
        raise OSError(code, os.strerror(code))

    before = (run.path / "last.pt").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(Run, "write_schema", lambda *_: patch.setattr(os, "fsync", fail))
        with pytest.raises(RunError, match=f"last.pt: {os.strerror(code)}"):
            resumed("run")
    assert (run.path / "last.pt").read_bytes() == before and not list(run.path.glob(".*.part"))
    assert_same_run(resumed("run"), trained(*TINY))


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_checkpoint_is_named_and_the_previous_one_serves(run, damage):
    file = run.path / "last.pt"
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes({"empty": b"", "cut": content[:2000], "flipped": content}[damage])
    with pytest.raises(UsageError, match=r"last\.pt is damaged.*previous\.pt"):
        resumed("run")
    file.unlink()
    assert_same_run(resumed("run"), trained(*TINY))


@fails_in_torch
def test_running_out_of_memory_says_what_to_lower():
    with pytest.raises(RunError, match="batch_size=16 accumulate=2"):
        trained(*with_faulty_model()[2:], "model.fault=memory", "output=run", folders=[Path()])
    assert "Out of memory" in Run(Path("run")).summary()["error"]


def test_a_live_run_is_locked_and_a_dead_one_is_not(run):
    run.write_summary(run.summary() | {"status": "running"})
    with locked(run.path):
        assert run.summary()["status"] == "running"
        with pytest.raises(UsageError, match="in use"):
            resumed("run")
    assert run.summary()["status"] == "interrupted"
    assert resumed("run").summary()["status"] == "finished"


def test_a_newer_format_is_refused_by_name(run):
    (run.path / "summary.json").write_text(json.dumps(run.summary() | {"format": 99}), "utf-8")
    with pytest.raises(UsageError, match="format 99"):
        run.summary()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_a_pickled_object_is_loaded_only_with_trust(run):
    torch.save(run.checkpoint("last") | {"extra": Trap()}, run.path / "last.pt")
    with pytest.raises(UsageError, match="--trust"):
        resumed("run")
    assert not Path("sprung").exists()
    resumed("run", trusted=True)
    assert Path("sprung").exists()


@pytest.mark.parametrize(
    "edit",
    [
        {"model": {"_target_": "trap.Net"}},
        {"model": {"_target_": "trainer.models.mlp.MLP", "width": {"_target_": "trap.Net"}}},
        {"data": {"_target_": "trainer.config.signature.make_importable", "folders": ["."]}},
        {"epochs": "${oc.env:HOME}"},
    ],
)
def test_a_strangers_config_runs_nothing(run, edit):
    Path("trap.py").write_text("open('sprung', 'w')")
    (run.path / "config.yaml").write_text(yaml.safe_dump(run.config() | edit), "utf-8")
    with pytest.raises(UsageError, match=r"--trust|not '\$\{oc.env:HOME\}'"):
        resumed("run")
    assert not Path("sprung").exists()


def test_a_python_tag_in_the_config_runs_nothing(run):
    (run.path / "config.yaml").write_text("epochs: !!python/object/apply:open [sprung, w]")
    with pytest.raises(UsageError, match="damaged"):
        resumed("run")
    assert not Path("sprung").exists()


def test_a_run_records_versions_and_hardware_but_no_environment(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2-secret")
    run = trained(*TINY)
    origin = run.origin()
    assert torch.__version__.startswith(origin["versions"]["torch"].partition("+")[0])
    assert origin["hardware"]["cores"] and origin["command"] and "cpu" in run.summary()["device"]
    assert not any(b"hunter2" in path.read_bytes() for path in run.path.rglob("*") if path.is_file())
