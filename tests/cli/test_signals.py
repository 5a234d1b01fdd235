import signal
import time
from pathlib import Path

import pytest
from support import (
    KILLED,
    TINY,
    assert_same_run,
    command,
    limiting_files,
    resumed,
    send,
    start,
    trained,
    wait_for,
    with_faulty_model,
)

from trainer.run.folder import Run


@pytest.mark.parametrize(("signum", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (9, KILLED)])
def test_a_signalled_run_resumes_bit_for_bit(signum, status):
    arguments = (*with_faulty_model(), "epochs=6", "model.pause=0.04")
    with start("train", *arguments, "output=run") as process:
        wait_for(Path("run/metrics.csv").exists, process)
        send(process, signum)
        output = process.communicate()[0]
    run = Run(Path("run").absolute())
    assert (process.returncode, run.summary()["status"]) == (status, "interrupted"), output
    assert "Traceback" not in output
    if signum != 9:
        assert "trainer resume run --trust" in output
    if signum == signal.SIGINT:
        assert "--trust" in command("trainer", "resume", "run", status=2).stderr
        command("trainer", "resume", run.path, "--trust", cwd="/")
        assert "is complete" in command("trainer", "resume", "run", "--trust").stdout
    else:
        resumed("run", trusted=True)
    assert_same_run(run, trained(*arguments[2:], "model.pause=0", folders=[Path()]))


def test_a_second_ctrl_c_leaves_at_once():
    with start("train", *with_faulty_model(), "model.fault=hang", "output=run") as process:
        wait_for(Path("failed").exists, process)
        send(process, signal.SIGINT)
        time.sleep(0.3)
        assert process.poll() is None
        send(process, signal.SIGINT)
        assert process.wait(10) == 130
    assert Run(Path("run")).checkpoint("last")["position"] == 0


def test_a_disk_that_fills_up_ends_in_a_message_and_loses_nothing():
    room = limiting_files(120_000)  # the first checkpoint fits, but not one with the optimizer's state
    done = command("train", *TINY, "output=run", status=1, **room)
    assert "run/last.pt" in done.stderr and "Traceback" not in done.stderr
    assert_same_run(resumed("run"), trained(*TINY))
