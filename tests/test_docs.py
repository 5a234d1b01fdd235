"""Runs the manual's commands and Python, page by page and in their order, at a small size."""

import io
import pickle
import re
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kinds import write_idx, write_series
from support import HAS_ONNX, NO_ONNX_REASON, REPOSITORY, serve_tiny_models, write_photos, write_table
from texts import write_text

from trainer.cli import main, train

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
# A server that never ends, a cluster, and export where onnxruntime has no build.
NEEDS_MORE = re.compile("trainer board|submitit_slurm" + ("" if HAS_ONNX else "|trainer export"))
SMALL = ["data.limit=20", "epochs=1", "figures=false", "device=cpu"]
SMALLER = {"model=timm": ["data.size=32"], "experiment=lenet_search": ["search.trials=2"]}


@pytest.fixture(autouse=True)
def users_files(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    serve_tiny_models(monkeypatch)
    write_photos()
    paths = sorted(Path("photos").glob("*/*"))
    labels = {"file": [path.name for path in paths], "breed": [path.parent.name for path in paths]}
    pd.DataFrame(labels).to_csv("photos/labels.csv", index=False)
    for name in ("houses.csv", "sold.csv", "new.csv"):
        write_table(name)
    write_series("weather.csv")
    pd.read_csv("weather.csv").rename(columns={"sales": "Temp"}).to_csv("weather.csv", index=False)
    days = pd.read_csv("weather.csv")
    pd.concat(days.rename(columns={"Temp": "units", "ads": "price"}).assign(store=name) for name in "ab").to_csv(
        "sales.csv", index=False
    )
    for kind, name in {
        "text": "reviews.csv",
        "tagged": "train.conll",
        "corpus": "book.txt",
        "pairs": "eng-fra.txt",
    }.items():
        write_text(kind)
        Path("data.txt").replace(name)

    waves = [f"{note} {' '.join(map(str, np.sin(np.arange(16) * pitch)))}" for note, pitch in (("A", 1), ("C", 2))]
    Path("notes.txt").write_text("\n".join(waves * 20), "utf-8")

    (cifar := Path("public/cifar-10-batches-py")).mkdir(parents=True)
    batch = {"data": np.random.randint(256, size=(20, 3072), dtype=np.uint8), "labels": list(range(10)) * 2}
    for name in (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"):
        (cifar / name).write_bytes(pickle.dumps(batch))
    (cifar / "batches.meta").write_bytes(pickle.dumps({"label_names": list("abcdefghij")}))
    write_idx("public/FashionMNIST/raw")


def run(line, monkeypatch):
    line, _, redirected = line.partition(" < ")
    words = shlex.split(re.sub(r"(search.trials|epochs|--length)([= ])\d+", r"\g<1>\g<2>3", line), comments=True)
    if words[0] == "train":
        words += SMALL + [extra for word in words for extra in SMALLER.get(word, [])]
    monkeypatch.setattr(sys, "argv", words)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a b c\n" * bool(redirected))))
    (train if words[0] == "train" else main).main()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_a_pages_commands_work(page, monkeypatch, capsys):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if named := re.search(r"^# ([\w/]+\.(py|yaml))", code, re.MULTILINE):
            Path(named[1]).parent.mkdir(exist_ok=True)
            Path(named[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                if re.match(r"train(er)?\b", line) and not NEEDS_MORE.search(line):
                    run(line, monkeypatch)
    assert re.search("Finished|val accuracy|All is well", capsys.readouterr().out)
    if not HAS_ONNX and re.search("^trainer export", page.read_text("utf-8"), re.MULTILINE):
        pytest.skip(NO_ONNX_REASON)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_can_be_pasted_into_any_shell(page):
    commands = re.findall(r"^(?:train|trainer|make) .*", page.read_text("utf-8"), re.MULTILINE)
    assert [line for line in commands if "#" in line or "'" in line] == []
