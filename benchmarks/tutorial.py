"""Times the commands of docs/tutorial.md, and the report of a sweep of 30 trials."""

import re
import shlex
import tempfile
from pathlib import Path

from harness import TRAIN, TRAINER, measure, row

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
AXES = "optimizer.lr=0.003,0.01,0.03 model.dropout=0,0.3 seed=0,1,2,3,4"
SWEEP = f"train -m data=fashion_mnist data.limit=10000 epochs=1 {AXES} output=30"

if __name__ == "__main__":
    commands = re.findall(r"^train(?!er board).*", PAGE.read_text("utf-8"), re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder:
        for command in [*commands, SWEEP, "trainer report 30"]:
            program, *words = shlex.split(command)
            row(command, f"{measure(TRAIN if program == 'train' else TRAINER, *words, cwd=Path(folder)).seconds:.1f}")
