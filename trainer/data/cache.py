"""Keeps a frozen encoder's features on disk, by each example's content."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainer.data.progress import tracked
from trainer.errors import UsageError
from trainer.schema import Ragged

IMAGES_AT_ONCE, TOKENS_AT_ONCE = 16, 2048
LOCK_TIMEOUT_SECONDS = 60
# A corrupt header or schema gives the generic SQLITE_ERROR.
CORRUPTION_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR


def cached_features(store: Any, embed: Callable[[Tensor], Tensor], path: Path, description: str) -> Tensor:
    """Return (N, features) for a store's rows. `embed` gets batches of those that have no intact entry at `path`."""
    keys = list(_keys(store))

    def load_or_compute() -> dict[bytes, bytes]:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, vector BLOB, checksum INT)")
            vectors = _read_vectors(database, set(keys))
            missing_rows = {key: row for row, key in enumerate(keys) if key not in vectors}
            batches = _batches(store, torch.tensor(list(missing_rows.values()), dtype=torch.int64))
            for rows in tracked(batches, description):
                inputs = store[rows] if isinstance(store, Tensor) else store.batch(rows)
                features = embed(inputs).float().cpu().numpy()
                new_vectors = {keys[row]: vector.tobytes() for row, vector in zip(rows.tolist(), features, strict=True)}
                _write_vectors(database, new_vectors)  # each batch is committed, so an interrupted run loses none
                vectors |= new_vectors
            return vectors

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            vectors = load_or_compute()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in CORRUPTION_CODES:  # the low byte is the primary code
                raise
            path.unlink(missing_ok=True)
            vectors = load_or_compute()
    except (OSError, sqlite3.Error) as error:
        raise UsageError(f"Can't keep the features in {path}: {error}. Delete it, or set TRAINER_DATA.") from None
    return torch.from_numpy(np.stack([np.frombuffer(vectors[key], np.float32) for key in keys]))


def _read_vectors(database: sqlite3.Connection, keys: set[bytes]) -> dict[bytes, bytes]:
    """Return the entries whose checksum matches. SQLite itself doesn't detect corruption inside a value."""
    query = "SELECT CAST(vector AS BLOB), CAST(checksum AS INT) FROM features WHERE key = ?"
    return {
        key: vector
        for key in keys
        for vector, checksum in database.execute(query, [key])
        if vector and checksum == zlib.crc32(key + vector)
    }


def _write_vectors(database: sqlite3.Connection, vectors: dict[bytes, bytes]) -> None:
    entries = [(key, vector, zlib.crc32(key + vector)) for key, vector in vectors.items()]
    with database:
        database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", entries)


def _keys(store: Any) -> Iterator[bytes]:
    if isinstance(store, Ragged):
        rows = iter(store.flat.split(store.lengths.tolist()))
    else:
        rows = (row for part in ([store] if isinstance(store, Tensor) else store.parts()) for row in part)
    return (hashlib.blake2b(np.ascontiguousarray(row).data, digest_size=16).digest() for row in rows)


def _batches(store: Any, rows: Tensor) -> list[Tensor]:
    """Cut the rows into batches. Texts go with others of their length, the longest first, so that few are padded."""
    if not isinstance(store, Ragged):
        return list(rows.split(IMAGES_AT_ONCE)) if len(rows) else []
    rows, batches = rows[store.lengths[rows].argsort(descending=True, stable=True)], []
    while len(rows):
        count = max(1, TOKENS_AT_ONCE // int(store.lengths[rows[0]]))
        batches.append(rows[:count])
        rows = rows[count:]
    return batches
