import json
import os
import signal
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest
import torch
import yaml
from support import BIN, TINY, command, trained

from trainer.platforms import WINDOWS


def test_plain_train_learns_and_leaves_a_whole_run():
    done = command("train", "epochs=2")
    (folder,) = Path("outputs").glob("*_lenet_fashion_sample")
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    assert (summary["format"], summary["status"], summary["epochs"]) == (3, "finished", 2)
    assert summary["test"]["accuracy"] > 0.7
    assert summary["baseline"]["accuracy"] == 0.1
    assert yaml.safe_load((folder / "config.yaml").read_text("utf-8"))["epochs"] == 2
    header, *rows = (folder / "metrics.csv").read_text("utf-8").splitlines()
    assert {"epoch", "train_loss", "val_loss", "val_f1", "lr", "seconds"} <= set(header.split(","))
    assert [row.split(",")[0] for row in rows] == ["1", "2"]
    for name in ("best.pt", "last.pt"):
        assert "head.weight" in torch.load(folder / name, weights_only=True)["model"]
    assert "61,706 parameters" in done.stderr and "epoch 2/2" in done.stderr
    assert f"trainer board {folder.as_posix()}" in done.stdout and "epoch 2/2" not in done.stdout
    assert "\x1b" not in done.stdout + done.stderr and "\r" not in done.stderr
    assert "epoch 2/2" in (folder / "train.log").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("--help", 0), ("modle=vgg", 2), ("model=vgg model.depth=12", 2), ("--epochs 3", 2), ("--cfg job", 0)],
)
def test_help_and_refusals_never_wait_for_torch(arguments, status):
    done = command("train", *arguments.split(), status=status, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported and "torch" not in imported
    assert "Traceback" not in done.stderr and not Path("outputs").exists()


def test_hydras_flags_work_in_any_order():
    shown = command("train", "model=vgg", "--cfg", "job", "model.depth=16", "-p", "model").stdout
    assert yaml.safe_load(shown)["depth"] == 16


def test_tab_completion_installs():
    assert "complete" in command("train", "-sc", "install=bash").stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("train model=res", "model=resnet"),
        ("train model=mlp model.wid", "model.width="),
        ("train seed=0,1 -m epoc", "epochs="),
    ],
)
def test_tab_completion(line, expected):
    result = command("train", "-sc", "query=bash", env=os.environ | {"COMP_LINE": line})
    assert result.stdout.split() == [expected]


def test_a_diverged_run_exits_with_1_and_advice():
    done = command("train", *TINY, "optimizer=sgd", "optimizer.lr=1e20", "output=run", status=1)
    assert "optimizer.lr=" in done.stderr and "Traceback" not in done.stderr
    assert json.loads(Path("run/summary.json").read_text("utf-8"))["status"] == "failed"


def test_list_says_which_model_takes_which_data():
    listed = command("trainer", "list").stdout
    assert all(word in listed for word in ("resnet", "takes image", "cifar100", "muon", "onecycle"))
    assert "Did you mean 'board'" in command("trainer", "bord", status=2).stderr


def test_board_serves_on_loopback():
    assert "no runs" in command("trainer", "board", status=2).stderr
    trained(*TINY)
    with subprocess.Popen([BIN / "trainer", "board", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(word for word in server.stdout.readline().split() if word.startswith("http"))
            assert url.startswith("http://127.0.0.1:")
            assert "pinnedCards" in urlopen(url).read().decode()
            assert json.load(urlopen(f"{url}data/environment"))["version"]
            if not WINDOWS:
                server.send_signal(signal.SIGINT)
                assert server.wait(30) == 130
        finally:
            server.kill()
