from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import TINY, trained

from trainer.errors import UsageError
from trainer.run.place import new_folder


def test_eight_runs_in_one_second_get_eight_folders(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "noon_")
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: new_folder(None, "lenet_mnist"), range(8)))
    assert len(folders) == 8 and all(folder.is_dir() for folder in folders)


def test_a_run_is_never_overwritten():
    before = trained(*TINY, "output=run").path.joinpath("last.pt").read_bytes()
    with pytest.raises(UsageError, match="already holds a run"):
        trained(*TINY, "seed=1", "output=run")
    assert Path("run/last.pt").read_bytes() == before


def test_someones_files_are_never_overwritten():
    Path("mine").mkdir()
    Path("mine/config.yaml").write_text("mine")
    with pytest.raises(UsageError, match="holds other files"):
        trained(*TINY, "output=mine")
    assert [path.read_text("utf-8") for path in Path("mine").iterdir()] == ["mine"]
