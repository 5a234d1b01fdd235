import os
import subprocess
import sys
import warnings

import pytest
from support import BIN, TINY, in_process, stopped_after, trained, write_table

import trainer

TABLE = "data=table", "data.path=table.csv", "data.target=price", "model=linear", "epochs=3", "output=run"


def run_on_full_disk(*arguments, unbuffered=""):
    with open("/dev/full", "w") as full_device:  # noqa: PTH123
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        result = subprocess.run(arguments, stdout=full_device, stderr=subprocess.PIPE, text=True, env=environment)
    return result.returncode, result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_stdout_gives_one_line_and_status_1():
    expected = 1, "Error: Can't write to standard output: No space left on device.\n"
    write_table(rows=2000)
    trained(*TABLE)
    assert run_on_full_disk(BIN / "trainer", "predict", "run", "table.csv") == expected
    assert run_on_full_disk(BIN / "trainer", "list") == expected
    assert run_on_full_disk(BIN / "train", "--help") == expected
    assert run_on_full_disk(BIN / "train", "--cfg", "job", unbuffered="1") == expected


@pytest.mark.parametrize(("module", "is_frozen"), [("torch", True), ("onnx", False), ("timm, torch._dynamo", None)])
def test_exit_is_silent_with_nanobind_extensions(module, is_frozen):
    script = (
        "import atexit, gc\n"
        "atexit.register(lambda: print(gc.get_freeze_count() > 10_000))\n"
        "from trainer.cli.exits import as_command\n"
        f"with as_command(): import {module}"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stderr == ""
    assert is_frozen is None or result.stdout == f"{is_frozen}\n"  # triton is installed only on Linux


def test_an_unfinished_run_gets_a_note_until_it_is_resumed():
    with stopped_after(5):
        trained(*TINY, "output=run")
    note = in_process("trainer", "evaluate", "run").stderr
    assert "run was interrupted. Using its best weights so far, from epoch 1." in note
    with pytest.warns(UserWarning, match="trainer resume run"):
        trainer.load("run")
    assert "\ntrainer resume run\n" in note
    in_process("trainer", "resume", "run")
    assert "resume" not in in_process("trainer", "evaluate", "run").stderr
    with warnings.catch_warnings(action="error", category=UserWarning):
        trainer.load("run")
