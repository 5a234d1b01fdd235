"""Kill runs at random moments, resume them, and compare with the unbroken run; then time the saving of ResNet-20.

usage: python benchmarks/kills.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from harness import TRAIN, TRAINER, row

from trainer.config.compose import Composer
from trainer.engine.loop import Loop
from trainer.report.terminal import Display
from trainer.run.folder import Run
from trainer.run.origin import Origin
from trainer.training.train import train

# Brief epochs and a large checkpoint, so that many kills land inside a save.
RUN = ["model=mlp", "model.batch_norm=true", "data.limit=2000", "epochs=30", "device=cpu"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def kill_once(folder: Path, moment: float) -> bool:
    """Start or resume the run, and kill it that long after its header. False if it finished first."""
    command = [TRAINER, "resume", folder] if folder.exists() else [TRAIN, *RUN, f"output={folder}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        process.stderr.readline()
        time.sleep(moment)
        process.kill()
    assert process.returncode in (0, -9), f"{folder} was lost"
    return process.returncode == -9 and Run(folder).summary()["status"] != "finished"


def same(first: Run, second: Run) -> bool:
    pairs = [(first.checkpoint(name)["model"], second.checkpoint(name)["model"]) for name in ("last", "best")]
    weights = all(torch.equal(ours[key], theirs[key]) for ours, theirs in pairs for key in ours)
    return weights and all(first.summary()[key] == second.summary()[key] for key in ("val", "test", "best_epoch"))


def kills(wanted: int, scratch: Path) -> None:
    subprocess.run([TRAIN, *RUN, f"output={scratch}/whole"], check=True, **QUIET)
    draw, done, inside_a_write, results = random.Random(0), 0, 0, []
    while done < wanted:
        folder = scratch / str(len(results))
        while done < wanted and kill_once(folder, draw.uniform(0, 1)):
            done += 1
            inside_a_write += any(folder.glob(".*.part"))
        subprocess.run([TRAINER, "resume", folder], check=True, **QUIET)
        results.append(same(Run(folder), Run(scratch / "whole")))
    row(f"{done} kills", f"{inside_a_write} inside a write", f"{sum(results)} of {len(results)} runs bit-identical")


def saving(scratch: Path) -> None:
    save, times = Loop.save_checkpoint, []

    def timed(*arguments: object) -> None:
        started = time.perf_counter()
        save(*arguments)
        times.append(time.perf_counter() - started)

    Loop.save_checkpoint = timed
    config = Composer().config(["model=resnet", "data=cifar10", "data.limit=2000", "epochs=2", f"output={scratch}/r"])
    seconds = train(config, Origin(), Display()).summary()["seconds"]
    row("ResNet-20 on 2,000 images", f"{max(times):.3f} s a save", f"{sum(times) / seconds:.2%} of the run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        kills(int(sys.argv[1]) if len(sys.argv) > 1 else 50, Path(name))
        saving(Path(name))
