"""`train` beside the PyTorch tutorial's loop, Lightning and the bare step, on CIFAR-10 at batch 128. Needs Linux.

Each round runs every contender once, in a process of its own, and ratios are taken within a round.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import TRAIN, measure, row, train

from trainer.run.folder import Run

RIVALS = Path(__file__).with_name("rivals.py")
SHARED = "data=cifar10 batch_size=128 data.augment.crop=2 data.augment.flip=true loss.label_smoothing=0"
SHARED += " data.augment.grow=null"
# For a few seconds of training on a CPU. The first epoch is not timed.
SIZES = {
    "softmax": "epochs=6",
    "lenet": "data.limit=16000 epochs=4",
    "lstm": "data.limit=5120 epochs=4",
    "resnet": "data.limit=768 epochs=4",
}
RECIPES = {"cpu": ["model=resnet data=cifar10", "experiment=cifar10_fast"], "cuda": ["experiment=cifar10_94"]}
SECONDS = 4
TUTORIAL_EPOCH = 50_000  # examples


class Sample(NamedTuple):
    speed: float
    start: float
    megabytes: int


def alike(model: str, device: str) -> list[str]:
    precision = "tf32" if device == "cuda" else "fp32"  # on a GPU, torch gives the rivals' convolutions TF32
    own = f"model={model} device={device} precision={precision}"
    return f"{SHARED} {own} optimizer=sgd optimizer.lr=0.002 clip=null".split()


def rival(name: str, overrides: list[str], workers: int, seconds: float = SECONDS) -> Sample:
    done = measure(sys.executable, RIVALS, name, workers, seconds, *overrides)
    said = {line.split()[0]: (at, line.split()[-1]) for at, line in done.lines if line.strip()}
    return Sample(float(said["speed"][1]), said["ready"][0], done.megabytes)


def ours(overrides: list[str]) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        done = measure(TRAIN, *overrides, f"output={folder}")
        speed = statistics.harmonic_mean([epoch["examples_per_second"] for epoch in Run(Path(folder)).history()[1:]])
    # The header's last line comes just before the first step.
    first = next(at for at, line in done.lines if line.startswith("run "))
    return Sample(speed, first, done.megabytes)


def best_workers(overrides: list[str]) -> int:
    counts = [count for count in (0, 1, 2, 4, 8, 16) if count <= len(os.sched_getaffinity(0))]
    return max(counts, key=lambda count: rival("tutorial", overrides, count).speed)


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def compare(model: str, device: str, rounds: int, workers: int | None) -> None:
    same, size = alike(model, device), SIZES[model].split() if device == "cpu" else ["epochs=4"]
    workers = best_workers(same) if workers is None else workers
    contenders = {
        "bare step": lambda: rival("bare", same, 0),
        "train": lambda: ours(same + size),
        "Lightning": lambda: rival("lightning", same, workers),
        "tutorial": lambda: rival("tutorial", same, workers),
        "train, on its defaults": lambda: ours([*SHARED.split(), f"model={model}", f"device={device}", *size]),
    }
    if device == "cuda":
        contenders["train graph=false"] = lambda: ours([*same, "epochs=2", "graph=false"])
    samples: dict[str, list[Sample]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name in reversed(contenders) if number % 2 else contenders:  # so that a drifting machine favours none
            samples[name].append(contenders[name]())
    for name, own in samples.items():
        speeds, starts, megabytes = zip(*own, strict=True)
        times, share = (
            [a / b.speed for a, b in zip(speeds, samples[to], strict=True)] for to in ("Lightning", "bare step")
        )
        label = f"{name}, {workers} workers" if name in ("Lightning", "tutorial") else name
        speed, start = f"{statistics.median(speeds):,.0f}", f"{statistics.median(starts):.1f}"
        row(model, label, speed, spread(times, ".2f"), spread(share, ".0%"), start, max(megabytes))


def race(device: str, recipes: list[str], seeds: list[int], workers: int | None) -> None:
    """Time to accuracy. The tutorial's ResNet-20 is timed before and after each run."""
    same = alike("resnet", device)
    workers = best_workers(same) if workers is None else workers
    after = rival("tutorial", same, workers, 10)
    print()
    row("Command", "Validation", "Test", "Seconds", "Of which training", "A tutorial epoch", "Tutorial epochs")
    for recipe, seed in itertools.product(recipes or RECIPES[device], seeds):
        run = train(*recipe.split(), f"seed={seed}", f"device={device}")
        before, after = after, rival("tutorial", same, workers, 10)
        epoch = TUTORIAL_EPOCH / statistics.fmean([before.speed, after.speed])
        scores = (f"{run[split]['accuracy']:.4f}" for split in ("val", "test"))
        times = (f"{seconds:.1f}" for seconds in (run["wall"], run["seconds"], epoch))
        row(f"train {recipe} seed={seed}", *scores, *times, f"{run['wall'] / epoch:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*SIZES, "race"], help="models, and `race` for time to accuracy")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--workers", type=int, help="of the rivals' loader; by default the fastest number is looked for"
    )
    parser.add_argument("--recipe", action="append", metavar="OVERRIDES", help="to race, in place of the usual ones")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the race")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    asked = parser.parse_args()
    first = train("data=cifar10", "model=softmax", "data.limit=100", "epochs=1", f"device={asked.device}")  # downloads
    print(first["device"])
    row("Model", "Loop", "Examples/s", "Times Lightning", "Share of the bare step", "Seconds to start", "Peak MB")
    for part in asked.parts:
        if part == "race":
            race(asked.device, asked.recipe, asked.seeds, asked.workers)
        else:
            compare(part, asked.device, asked.rounds, asked.workers)
