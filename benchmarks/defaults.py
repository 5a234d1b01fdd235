"""Test accuracy and time of image models on their defaults.

usage: python benchmarks/defaults.py [WORD...]     (only the commands that hold every word)
"""

import sys

from harness import row, train

COMMANDS = [
    "",
    "model=softmax data=fashion_mnist",
    "model=lenet data=fashion_mnist",
    *(f"model={model} data=cifar10 time_limit=10m" for model in ("vgg", "alexnet", "densenet")),
    *(
        f"model={model} data={data} data.limit=2000 epochs=2"
        for data in ("mnist", "fashion_mnist", "cifar10")
        for model in ("alexnet", "vgg", "densenet", "lstm")
    ),
]

if __name__ == "__main__":
    row("Command", "Epochs", "Validation", "Test", "Seconds")
    for overrides in COMMANDS:
        command = f"train {overrides}".strip()
        if all(word in command for word in sys.argv[1:]):
            run = train(*overrides.split())
            accuracies = (f"{run[split]['accuracy']:.3f}" for split in ("val", "test"))
            row(f"`{command}`", run["epochs"], *accuracies, f"{run['wall']:.0f}")
