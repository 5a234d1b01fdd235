from types import SimpleNamespace

import pytest
from support import config, write_photos

from trainer.sweep import jobs
from trainer.values import Search


@pytest.mark.parametrize(
    ("overrides", "search", "gigabytes", "expected"),
    [
        ([], Search(), 64, 4),
        ([], Search(), 7, 2),
        ([], Search(), 1, 1),
        (["time_limit=1m"], Search(), 64, 1),
        (["device=cuda"], Search(), 64, 1),
        (["data=folder", "data.path=photos", "model=timm"], Search(), 64, 1),
        ([], Search("tpe"), 64, 1),
        ([], Search(prune=True), 64, 1),
    ],
)
def test_a_grid_takes_the_cores_where_that_changes_no_result_and_memory_allows(
    overrides, search, gigabytes, expected, monkeypatch
):
    write_photos(count=3)
    monkeypatch.setattr(jobs, "_cores", lambda: 4)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=gigabytes << 30))
    assert jobs.automatic_jobs(search, [config("device=cpu", *overrides)], 12) == expected
