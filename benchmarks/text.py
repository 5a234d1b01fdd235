"""The four shapes of text problem on their defaults.

usage: python benchmarks/text.py FOLDER [NAME...]

FOLDER holds waimai.csv, sst2/, snips/, shakespeare.txt and eng-fra.txt. docs/benchmarks.md says where each comes from.
"""

import sys

from harness import row, train


def official(name: str, suffix: str) -> str:
    keys = {"path": "train", "val_path": "val", "test_path": "test"}
    return " ".join(f"data.{key}={{0}}/{name}/{split}.{suffix}" for key, split in keys.items())


JOBS = {
    "waimai": ("accuracy", "data=text model=lstm data.path={0}/waimai.csv"),
    "sst2": ("accuracy", f"data=text model=lstm {official('sst2', 'tsv')}"),
    "snips": ("f1", f"data=tagged {official('snips', 'conll')}"),
    "shakespeare": ("loss", "data=corpus data.path={0}/shakespeare.txt"),
    "eng-fra": ("bleu", "data=pairs data.path={0}/eng-fra.txt"),
}

if __name__ == "__main__":
    row("Data", "Metric", "Validation", "Test", "Epochs", "Seconds")
    for name in sys.argv[2:] or JOBS:
        metric, command = JOBS[name]
        run = train(*(word.format(sys.argv[1]) for word in command.split()))
        row(
            name,
            metric,
            *(f"{run[split][metric]:.4f}" for split in ("val", "test")),
            run["epochs"],
            f"{run['wall']:.0f}",
        )
