import csv
import logging
import os
import random
import signal
import sys
from pathlib import Path

import hydra
import numpy as np
import PIL.Image
import pytest
import torch
from hydra.core.hydra_config import HydraConfig
from kinds import job
from support import TINY, needs_onnx, write_table

import trainer


def test_training_from_python_leaves_a_programs_own_hydra_alone(capsys):
    oldest_base = "1.2" if hydra.__version__.startswith("1.3.") else "1.3"  # Hydra 1.4 refuses 1.2
    with hydra.initialize(version_base=oldest_base):
        before = HydraConfig.instance().cfg
        first, second = (trainer.train([*TINY, f"seed={seed}"], quiet=True) for seed in (0, 1))
        assert HydraConfig.instance().cfg is before and str(hydra.version.getbase()) == oldest_base
        assert hydra.compose(overrides=["+own=1"]) == {"own": 1}
    assert first.path != second.path and first.summary["status"] == "finished" and capsys.readouterr() == ("", "")
    assert trainer.load(first.path).model(torch.zeros(1, 1, 28, 28)).shape == (1, 10)


def test_predictions_for_a_frame_keep_its_index():
    frame = write_table().iloc[[7, 3]]
    model = trainer.train(["data=table", "data.path=table.csv", "data.target=grade", "figures=false"], quiet=True)
    assert model.predict(frame)["prediction"].to_dict() == frame["grade"].to_dict()


def test_mistakes_are_exceptions_that_name_their_cause():
    with pytest.raises(trainer.UsageError, match="Did you mean 'epochs'"):
        trainer.train(["epoch=1"])
    with pytest.raises(trainer.UsageError, match="no folder"):
        trainer.load("nowhere")


def state_of_the_process():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    draws = torch.rand(9, generator=torch.Generator().set_state(torch.get_rng_state()))
    seeds = draws.tolist(), np.random.get_state()[1].tolist(), random.getstate()
    limits = PIL.Image.MAX_IMAGE_PIXELS, csv.field_size_limit(), logging.root.manager.disable
    return handlers, seeds, limits, list(sys.path), dict(os.environ), Path.cwd(), torch.get_float32_matmul_precision()


@needs_onnx
@pytest.mark.parametrize("kind", ["folder", "table"])
def test_the_callers_process_is_left_as_it_was(kind, monkeypatch):
    overrides, path = job(kind)
    Path("configs").mkdir()
    monkeypatch.setattr("platform.libc_ver", lambda *_: ("glibc", ""))
    monkeypatch.setattr("trainer.engine.memory.ctypes", None)  # so that changing the allocator fails
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 100)
    trainer.train([*overrides, "figures=false"], quiet=True).export("model.onnx", int8=True)  # imports what it needs
    before = state_of_the_process()
    model = trainer.load(
        trainer.train([*overrides, "figures=false"], config_dir="configs", quiet=True).path, trust=True
    )
    assert model.predict(path)["problem"].eq("").all() and model.evaluate(path)
    model.export("model.onnx", int8=True)
    assert state_of_the_process() == before
