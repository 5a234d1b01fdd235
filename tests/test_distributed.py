import os
import socket
from pathlib import Path

import pytest
from support import (
    BIN,
    KILLED,
    TINY,
    UNDER_WINE,
    assembled,
    assert_same_run,
    assert_same_weights,
    command,
    resumed,
    start,
    stopped_after,
    trained,
    with_faulty_model,
)
from texts import FORMATS, write_text

from trainer.platforms import WINDOWS
from trainer.run.folder import Run

pytestmark = pytest.mark.skipif(UNDER_WINE, reason="Gloo hangs under Wine")
TORCHRUN = "python", "-m", "torch.distributed.run"
# 101 examples leave a last step of 5, which three processes can't share out.
EXACT = (*TINY, "model.dropout=0", "optimizer=sgd", "data.limit=101", "batch_size=16", "accumulate=2")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    if not WINDOWS:  # where Gloo knows its interfaces by other names
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])


def torchrun(processes, program, *arguments, options=(), status=0):
    meeting = "--master-addr=127.0.0.1", f"--master-port={free_port()}"
    launch = f"--nproc-per-node={processes}", *meeting, *options, "--no-python", BIN / program
    return command(*TORCHRUN, *launch, *arguments, status=status)


def ranks(count, *arguments):
    """Start the processes without torchrun, which would hide their exit statuses and end them itself."""
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": str(count)}
    environments = [os.environ | shared | {"RANK": str(rank), "OMP_NUM_THREADS": "1"} for rank in range(count)]
    processes = [start(*arguments, env=environment) for environment in environments]
    try:
        output = "".join(process.communicate(timeout=120)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    return [process.returncode for process in processes], output


def assert_like_one_process(run, *overrides):
    alone = trained(*overrides)
    assert_same_weights(run.checkpoint("last")["model"], alone.checkpoint("last")["model"], 1e-5)
    for split in ("val", "test"):
        assert run.summary()[split] == pytest.approx(alone.summary()[split], abs=1e-5)
    for key in alone.history()[0].keys() & {"train_loss", "train_accuracy"}:
        assert [row[key] for row in run.history()] == pytest.approx([row[key] for row in alone.history()], abs=1e-5)


def test_three_processes_give_the_result_of_one_and_stop_early_together():
    overrides = (*EXACT, "epochs=9", "early_stopping.patience=2", "early_stopping.min_delta=1")
    done = torchrun(3, "train", *overrides)
    (folder,) = Path("outputs").iterdir()
    assert done.stderr.count("epoch 1/9") == done.stdout.count("Finished 3 epochs") == 1
    assert "3 processes" in done.stderr
    assert_like_one_process(Run(folder), *overrides)


def test_batch_norm_statistics_cover_the_examples_of_all_processes():
    overrides = (*TINY, "model.batch_norm=true", "model.depth=1", "precision=fp32")
    statuses, output = ranks(2, "train", *overrides, "output=run")
    assert statuses == [0, 0], output
    weights = Run(Path("run")).checkpoint("last")["model"]
    loop = assembled(*overrides).loop
    loop.learner.model.load_state_dict(weights)
    loop.calibrator.refresh_statistics(loop.budget.steps)
    (name,) = [name for name in weights if name.endswith("running_mean")]
    assert_same_weights({name: weights[name]}, {name: loop.learner.model.state_dict()[name]}, 1e-5)


def test_two_nodes_go_on_with_what_one_process_began():
    with stopped_after(6):
        trained(*EXACT, "output=run")
    meeting = "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}", "--no-python", BIN / "trainer"
    nodes = [start(*TORCHRUN, f"--node-rank={node}", *meeting, "resume", "run") for node in (0, 1)]
    outputs = [node.communicate(timeout=120)[0] for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0], outputs
    assert_like_one_process(Run(Path("run")), *EXACT)


def test_a_signal_to_one_of_three_stops_all_and_the_resume_is_exact():
    arguments = (*with_faulty_model(), "model.fault=term_once", "model.rank=2", "model.step=6", "epochs=3")
    statuses, output = ranks(3, "train", *arguments, "output=run")
    assert statuses == [143] * 3 and output.count("trainer resume") == 1, output
    assert ranks(3, "trainer", "resume", "run", "--trust")[0] == [0] * 3
    assert ranks(3, "train", *arguments, "output=whole")[0] == [0] * 3
    assert_same_run(Run(Path("run")), Run(Path("whole")))


def test_a_nan_in_one_process_stops_all():
    statuses, output = ranks(2, "train", *with_faulty_model(), "model.fault=diverge", "model.rank=1")
    assert statuses == [1, 1] and "NaN or infinite at step 2" in output


def test_a_dead_process_ends_the_other_and_one_process_goes_on():
    statuses, output = ranks(2, "train", *with_faulty_model(), "model.fault=kill", "model.rank=1", "output=run")
    assert statuses == [1, KILLED] and "has died" in output and "Traceback" not in output, output
    assert resumed("run", trusted=True).summary()["status"] == "finished"


def test_a_restart_goes_on_from_the_checkpoint():
    faults = "model.fault=kill_once", "model.rank=1", "model.step=11", "model.pause=0.26", "epochs=3"
    done = torchrun(2, "train", *with_faulty_model(), *faults, options=["--max-restarts=1"])
    (folder,) = Path("outputs").iterdir()
    assert "Resuming at epoch 3" in done.stderr and Run(folder).summary()["status"] == "finished"


@pytest.mark.parametrize("kind", FORMATS)
def test_text_on_two_processes_gives_the_result_of_one(kind):
    plain = "model.hidden=16", "model.dropout=0", "model.word_dropout=0", "optimizer=sgd", "device=cpu"
    overrides = (*write_text(kind), *plain, "epochs=2", "batch_size=16", "data.limit=41")
    statuses, output = ranks(2, "train", *overrides, "output=run")
    assert statuses == [0, 0], output
    assert_like_one_process(Run(Path("run")), *overrides)


def test_two_processes_keep_one_time_limit():
    torchrun(2, "train", *(line for line in TINY if "epochs" not in line), "time_limit=12", "output=run")
    summary, history = Run(Path("run")).summary(), Run(Path("run")).history()
    assert summary["status"] == "finished" and summary["epochs"] == len(history) == summary["planned_epochs"]
