import os
import sys
import tempfile

import pytest
from hypothesis import settings

from trainer.config.signature import read_signature
from trainer.engine.memory import keep_freed_memory

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=os.path.join(tempfile.gettempdir(), "no-such-cache"))  # noqa: PTH118
keep_freed_memory()  # as the commands do, for speed
settings.register_profile("seeded", max_examples=50, derandomize=True)
settings.register_profile("fuzz", max_examples=2000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRAINER_DATA", str(tmp_path / "public"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    read_signature.cache_clear()
    for name, module in list(sys.modules.items()):
        if module and str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
