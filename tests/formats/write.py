"""Writes a stopped run of every kind, with its data and its predictions, in the present run-folder format.

usage: python tests/formats/write.py

Run it once for each new format. The runs are made in the system's temporary folder, whose path they record.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import pytest
import timm
import torch
from format_jobs import JOBS
from kinds import job
from safetensors.torch import save_file
from support import TINY_TIMM, command, serve_tiny_models, stopped_after, trained, write_encoder, write_photos

import trainer

RECURRENT = "model.hidden=8", "model.embedding=4"
TIMM = "model=timm", "model.name=test_resnet.r160_in1k", "model.pretrained=weights.pth", "model.freeze=true"
# By name: the job that it is based on, and the overrides that keep it small.
RUNS = {
    "sample": ("sample", "model=mlp", "model.width=4", "model.batch_norm=true"),
    "folder": ("folder", "model=airnet", "model.widths=[4,4]", "data.size=16", "batch_size=8"),
    "timm": ("folder", *TIMM, "data.size=32", "batch_size=8"),
    "table": ("table",),
    "several": ("several",),
    "series": ("series", "model=lstm", "model.hidden=8"),
    "text": ("text", *RECURRENT, "data.limit=60"),
    "tagged": ("tagged", *RECURRENT, "data.limit=60"),
    "corpus": ("corpus", *RECURRENT, "data.limit=60", "batch_size=16"),
    "pairs": ("pairs", *RECURRENT, "data.limit=60"),
    **{name: (name,) for name in JOBS},
}
INPUTS = {
    "text": ["a cheap flight 好吃", "難吃"],
    "tagged": ["from Oslo to 台北 today", "to Lima"],
    "corpus": ["the cat s", "小貓"],
    "pairs": ["a b c", "天 e f d"],
    "text_encoder": ["a cheap flight 好吃", "難吃"],
    "photo_table": ["data/photos"],
}


def write_weights():
    """Of three values only, so that they take little room in git."""
    state = timm.create_model(TINY_TIMM).state_dict()
    weights = {name: tensor.sign() * 0.0625 if tensor.ndim > 1 else tensor for name, tensor in state.items()}
    torch.save(weights, "weights.pth")
    Path("hub/timm").mkdir(parents=True)
    save_file(weights, "hub/timm/model.safetensors")
    write_encoder("hub/text")


def write_run(kind, *more):
    """Stopped one step into its second epoch of three."""
    overrides, data = JOBS[kind]() if kind in JOBS else job(kind)
    overrides = [*overrides, *more, "epochs=3"]
    whole = trained(*overrides, "output=whole").summary()
    with stopped_after(-(-whole["examples"]["train"] // whole["step_size"]) + 1):
        trained(*overrides, "output=run")
    if kind == "sample":
        write_photos("data/photos", count=2)
    inputs = INPUTS.get(kind, [data or "data/photos"])
    model = trainer.load("run")
    model.predict(inputs).to_csv("predictions.csv", index=False)
    expected = {"data": data, "inputs": inputs, "scores": model.evaluate(), "finished": whole["val"]}
    Path("expected.json").write_text(json.dumps(expected, indent=2, ensure_ascii=False) + "\n", "utf-8")


def write_sweep():
    """A search of two trials, which can be given more."""
    search = "-m", "search=random", "search.trials=2", "optimizer.lr=interval(1e-3,1e-2)"
    command("train", *search, "model=mlp", "model.width=2", "data.limit=40", "epochs=2", "output=run")
    write_photos("data/photos", count=2)
    model = trainer.load("run")
    model.predict("data/photos").to_csv("predictions.csv", index=False)
    expected = {"data": None, "inputs": ["data/photos"], "scores": model.evaluate()}
    Path("expected.json").write_text(json.dumps(expected, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    from trainer.run.folder import FORMAT

    kept, scratch = Path(__file__).absolute().with_name(str(FORMAT)), Path(tempfile.gettempdir(), "formats")
    sys.argv, os.environ["TRAINER_DATA"] = ["train"], str(scratch / "cache")
    left_out = shutil.ignore_patterns("whole", "hub", "weights.pth", "previous.pt", ".lock", "scores.png")
    for name in (*RUNS, "sweep"):
        (scratch / name).mkdir(parents=True)
        os.chdir(scratch / name)
        write_weights()
        if name == "sweep":
            write_sweep()
        else:
            with pytest.MonkeyPatch.context() as monkeypatch:
                serve_tiny_models(monkeypatch)
                write_run(*RUNS[name])
        shutil.copytree(scratch / name, kept / name, ignore=left_out)
    shutil.rmtree(scratch)
