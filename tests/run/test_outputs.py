import os
from pathlib import Path

import pytest
from support import TINY, needs_links, trained, write_table

from trainer.errors import UsageError
from trainer.report.leaderboard import write_csv
from trainer.report.ranking import Entry
from trainer.run.find import locate
from trainer.run.outputs import output_file


def test_no_command_writes_over_the_data_of_any_run():
    write_table()
    houses, other = trained("data=table", "data.path=table.csv", "data.target=price", "epochs=1"), trained(*TINY)
    before = Path("table.csv").read_bytes()
    for run in (houses, other):
        with pytest.raises(UsageError, match="is the data of"):
            write_csv(Path("table.csv"), [Entry.read(run)])
    assert Path("table.csv").read_bytes() == before


def test_two_writers_each_leave_a_whole_file():
    with output_file(Path("out.csv"), []) as first:
        first.write(b"first, longer")
        with output_file(Path("out.csv"), []) as second:
            second.write(b"second")
        assert Path("out.csv").read_bytes() == b"second"
    assert [path.read_bytes() for path in Path().iterdir()] == [b"first, longer"]


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=needs_links), os.link])
def test_the_mode_and_links_stay(link):
    Path("private.csv").touch(0o600)
    mode = Path("private.csv").stat().st_mode
    link("private.csv", "out.csv")
    with output_file(Path("out.csv"), []) as file:
        file.write(b"new")
    assert Path("private.csv").read_bytes() == b"new" and Path("out.csv").samefile("private.csv")
    assert Path("private.csv").stat().st_mode == mode


def test_a_failure_leaves_the_old_file():
    Path("out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), output_file(Path("out.csv"), []) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text("utf-8") for path in Path().iterdir()] == ["old"]


def test_latest_is_the_last_run_that_was_started_here_wherever_it_went():
    for output in ([], ["output=newer"], [], ["output=outputs/deep/er"]):
        assert trained(*TINY, "epochs=1", *output).path == locate("latest")
