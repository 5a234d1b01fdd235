from pathlib import Path

import pytest

from trainer.atomic import open_atomically


def test_destination_changes_only_when_the_block_succeeds():
    path = Path("file")
    temporary_path = Path("file.part")
    path.write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), open_atomically(path, temporary_path) as file:
        file.write(b"partial")
        raise ZeroDivisionError
    assert path.read_bytes() == b"old"
    assert not temporary_path.exists()

    temporary_path.write_bytes(b"left by a killed process")
    with open_atomically(path, temporary_path) as file:
        file.write(b"new")
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert not temporary_path.exists()
