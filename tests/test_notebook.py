import os
import signal
from pathlib import Path

import pytest
from support import BIN, REPOSITORY, TINY, command, trained

from trainer.engine.signals import Signals

STOP_TENSORBOARD = """
import os, signal, tensorboard.manager
for server in tensorboard.manager.get_all():
    os.kill(server.pid, signal.SIGTERM)
"""


def test_the_example_trains_sweeps_and_shows_curves(monkeypatch):
    nbclient, nbformat = (pytest.importorskip(name, exc_type=ImportError) for name in ("nbclient", "nbformat"))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    for name in ("TMPDIR", "IPYTHONDIR"):  # the first is where TensorBoard lists its servers
        monkeypatch.setenv(name, str(Path.cwd()))
    notebook = nbformat.read(REPOSITORY / "docs" / "example.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell(STOP_TENSORBOARD))
    nbclient.NotebookClient(notebook, timeout=300).execute()
    training, scores, sweep, figure, board, _ = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")

    printed = "".join(output.get("text", "") for output in training)
    assert "epoch 3/3" in printed and "Finished" in printed and "\x1b[?25" not in printed
    assert "stderr" not in [output.get("name") for output in training] and "image/png" in training[-1].data
    assert "accuracy" in scores[0].data["text/plain"] and "image/png" in figure[0].data
    printed = "".join(output.text for output in sweep)
    assert "trial 2" in printed and "\x1b[1A" not in printed
    assert "iframe" in board[-1].data["text/html"]


@pytest.mark.parametrize("variable", ["JPY_PARENT_PID", "COLAB_RELEASE_TAG"])
def test_board_does_not_block_a_cell(variable, monkeypatch):
    trained(*TINY)
    monkeypatch.setenv(variable, "1")
    assert "%load_ext tensorboard\n%tensorboard --logdir outputs\n" in command("trainer", "board").stdout


def test_a_second_interrupt_leaves_the_kernel_alive(monkeypatch):
    monkeypatch.setattr("trainer.engine.signals.in_notebook", lambda: True)
    with Signals() as signals, pytest.raises(KeyboardInterrupt):
        signals.received = signal.SIGINT
        signal.raise_signal(signal.SIGINT)
