"""Ways to train in a test: in this process, or as a user would."""

import ctypes
import importlib.util
import io
import itertools
import os
import shutil
import signal
import string
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import torch
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from trainer.config.compose import Composer
from trainer.config.overrides import quote
from trainer.config.saved import apply_resume_overrides, saved_config
from trainer.config.settings import Settings
from trainer.data.storage import Split
from trainer.engine.distributed import DistributedContext
from trainer.engine.learner import Learner
from trainer.engine.reporter import Reporter
from trainer.engine.signals import Signals
from trainer.errors import Interrupted
from trainer.platforms import WINDOWS
from trainer.report.terminal import Display
from trainer.run.folder import Run
from trainer.run.origin import Origin
from trainer.schema import Schema, Table
from trainer.schema.columns import Columns
from trainer.tasks.multi import MultiTask
from trainer.training.build import build_components
from trainer.training.loading import load_data
from trainer.training.train import resume, train
from trainer.values import Loss

REPOSITORY = Path(__file__).parents[1]
UNDER_WINE = WINDOWS and hasattr(ctypes.cdll.ntdll, "wine_get_version")
# On Python 3.14 a missing onnxruntime fails the export tests, so a broken installation does not pass.
HAS_ONNX = sys.version_info < (3, 15) or importlib.util.find_spec("onnxruntime") is not None
NO_ONNX_REASON = "export is not tested: onnxruntime has no build for this Python version"
BIN = Path(sys.executable).parent
# Windows can't send a signal to one process, so there a command raises those that appear in a file.
RAISING_SIGNALS = """
import signal, sys, threading, time, pathlib
from trainer.cli.train import main
def watch(file=pathlib.Path("signal")):
    while not time.sleep(0.01):
        if file.exists():
            number = int(file.read_text())
            file.unlink()
            signal.raise_signal(number)
threading.Thread(target=watch, daemon=True).start()
main()
"""
KILLED = 9 if WINDOWS else -9  # an exit status
TINY = ("model=mlp", "model.width=16", "data.limit=100", "batch_size=32", "epochs=2", "device=cpu", "figures=false")
TINY_TIMM = "test_resnet.r160_in1k"
QUICK = {"data=table": "model=mlp", "data=text": "model=lstm", "data=folder": "model=resnet"}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_onnx = pytest.mark.skipif(not HAS_ONNX, reason=NO_ONNX_REASON)
fails_in_torch = pytest.mark.skipif(UNDER_WINE, reason="an error in torch's C++ corrupts the heap of Wine 8")
needs_links = pytest.mark.skipif(WINDOWS, reason="Windows allows symbolic links only in developer mode")


def import_onnxruntime():
    """Return onnxruntime, or skip the rest of the test on a Python version that has no build of it."""
    if not HAS_ONNX:
        pytest.skip(NO_ONNX_REASON, allow_module_level=True)
    return importlib.import_module("onnxruntime")


def with_quick_model(words):
    """Tests of a kind of data take a small model that needs no download, unless they name one."""
    if any(str(word).startswith(("model=", "experiment=")) for word in words):
        return list(words)
    return [*words, *(QUICK[word] for word in words if word in QUICK)]


def config(*overrides, folders=()):
    return Composer(folders).config([quote(line) for line in with_quick_model(overrides)])


def assembled(*overrides):
    return build_components(Settings.of(config("device=cpu", *overrides)), DistributedContext())


def looped(*overrides):
    """Run the bare loop, which writes nothing."""
    parts = assembled(*overrides)
    parts.loop.run(Reporter(), Signals())
    return parts.loop


def trained(*overrides, folders=()):
    return train(config("device=cpu", "figures=false", *overrides, folders=folders), Origin(list(overrides)), Display())


def command(program, *arguments, status=0, **options):
    done = subprocess.run(
        [str(BIN / program), *map(str, with_quick_model(arguments))],
        capture_output=True,
        encoding="utf-8",
        timeout=180,
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def in_process(program, *arguments, status=0):
    """Run a command in this process, which spares its imports, and return its standard output and error."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", [program, *map(str, arguments)]),
        mock.patch("signal.signal"),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            importlib.import_module(f"trainer.cli.{'train' if program == 'train' else 'main'}").main()
        except SystemExit as exit_:
            code = exit_.code
    assert code == status, out.getvalue() + err.getvalue()
    return SimpleNamespace(stdout=out.getvalue(), stderr=err.getvalue())


def assert_same_weights(first, second, tolerance=0.0):
    torch.testing.assert_close(dict(first), dict(second), rtol=0, atol=tolerance)


def events(folder):
    """Every (tag, step, value) that a folder's event files hold, in order."""
    files = sorted(Path(folder).glob("events.out.tfevents.*"))
    loaded = [event for file in files for event in LegacyEventFileLoader(str(file)).Load()]
    return [(value.tag, event.step, value) for event in loaded for value in event.summary.value]


def start(program, *arguments, **options):
    launch = [sys.executable, "-c", RAISING_SIGNALS] if WINDOWS and program == "train" else [str(BIN / program)]
    return subprocess.Popen(
        [*launch, *map(str, with_quick_model(arguments))],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        **options,
    )


def send(process, number):
    """Send a signal to a `train` that `start` began. 9 kills it."""
    if WINDOWS and number != 9:
        Path("signal.part").write_text(str(int(number)), "utf-8")
        Path("signal.part").replace("signal")
    else:
        os.kill(process.pid, number)


def limiting_files(size):
    """Options for a command whose disk is full for any file over that size."""
    resource = pytest.importorskip("resource")
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def wait_for(condition, process, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def resumed(path, *overrides, trusted=False):
    run = Run(Path(path).absolute(), trusted)
    changed, changes = apply_resume_overrides(saved_config(run), overrides)
    resume(run, changed, Display(), changes)
    return run


def assert_same_run(first, second):
    """Weights, scores, patience and best epoch, bit for bit."""
    for name in ("last", "best"):
        assert_same_weights(first.checkpoint(name)["model"], second.checkpoint(name)["model"])
    assert first.checkpoint("last")["best"]["stale"] == second.checkpoint("last")["best"]["stale"]
    for key in ("status", "epochs", "best_epoch", "val", "test"):
        assert first.summary()[key] == second.summary()[key]
    for ours, theirs in zip(first.history(), second.history(), strict=True):
        untimed = {key: value for key, value in ours.items() if "second" not in key}
        assert untimed == pytest.approx({key: theirs[key] for key in untimed}, rel=1e-12, nan_ok=True)


@contextmanager
def stopped_after(steps):
    """Deliver a real SIGINT during that step, and expect the run to stop."""
    step, count = Learner.step, itertools.count(1)

    def signalled(*arguments):
        if next(count) == steps:
            signal.raise_signal(signal.SIGINT)
        return step(*arguments)

    with mock.patch.object(Learner, "step", signalled), pytest.raises(Interrupted):
        yield


def with_faulty_model():
    """Make `model=faulty` available with `-cd .`: a small network that fails in the way that it is told."""
    shutil.copy(Path(__file__).with_name("faulty.py"), "faulty.py")
    Path("model").mkdir(exist_ok=True)
    Path("model/faulty.yaml").write_text("_target_: faulty.Faulty\nfault: none\nstep: 2\nrank: 0\npause: 0.0\n")
    return "-cd", ".", "model=faulty", "data.limit=100", "batch_size=32", "epochs=2", "device=cpu", "figures=false"


def write_table(name="table.csv", rows=120, **changed):
    """Houses whose price follows from their size and town, and whose `grade` from their size."""
    draw = np.random.RandomState(0)
    size, town = draw.uniform(30, 2000, rows).round(2), draw.choice(["Oslo", "Lima", "Pune"], rows)
    columns = {"size": size, "town": town, "price": (1000 * size + 5000 + 200_000 * (town == "Oslo")).round()}
    frame = pd.DataFrame(columns | {"grade": np.where(size > 1000, "large", "small")} | changed)
    frame.to_csv(name, index=False)
    return frame


def write_photos(root="photos", classes=("red", "green", "blue"), count=12):
    """Noisy photos of differing sizes, in which each class has its own bright channel."""
    draw = np.random.RandomState(len(str(root)))
    for channel, name in enumerate(classes):
        Path(root, name).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            pixels = draw.randint(0, 100, (20 + index, 30, 3), np.uint8)
            pixels[..., channel % 3] += 150
            PIL.Image.fromarray(pixels).save(Path(root, name, f"{name}{index}.png"))


def loaded(*overrides):
    return load_data(Settings.of(config(*overrides)), None)


def split_of(inputs, targets):
    return Split([inputs], [targets], Columns({"x": inputs}))


def task_for(targets, counts=None, **loss):
    """The tasks of these target fields, on a table."""
    schema = Schema({"rows": Table([], [], [], 0)}, tuple(targets))
    return MultiTask(schema, Loss(**loss), torch.ones(schema.outputs) if counts is None else counts)


def write_encoder(folder="encoder"):
    """A tiny BERT with random weights, whose tokens are characters, laid out as on the hub."""
    import tokenizers
    import transformers

    vocabulary = {token: index for index, token in enumerate(["[UNK]", *string.printable, *"好吃難我要機票환"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], unk_token="[UNK]"))
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    tokenizer.save(str(Path(folder, "tokenizer.json")))
    return str(Path(folder).absolute())


def serve_tiny_models(monkeypatch):
    """Make the hub's cache answer every name with a tiny model, and timm build one for every name."""
    import timm
    from safetensors.torch import save_file

    create, recipe = timm.create_model, timm.get_pretrained_cfg

    def cached(name, file, **_):
        folder = Path("hub", "timm" if name.startswith("timm/") else "text").absolute()
        if not folder.exists() and folder.name == "timm":
            folder.mkdir(parents=True)
            with torch.random.fork_rng([]):
                save_file(create(TINY_TIMM).state_dict(), folder / "model.safetensors")
        elif not folder.exists():
            write_encoder(folder)
        return str(folder / file)

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", cached)
    monkeypatch.setattr(timm, "create_model", lambda _, **options: create(TINY_TIMM, **options))
    monkeypatch.setattr(timm, "get_pretrained_cfg", lambda _: recipe(TINY_TIMM))
    monkeypatch.setattr("trainer.schema.image.DINOV2_SIDE", 32)
