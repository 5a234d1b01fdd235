"""An in-memory cache of the most recent dataset, so that a sweep's trials read their files once."""

from collections.abc import Callable, Hashable
from typing import Any


class SingleEntryCache:
    """Holds the value of the most recent key."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, Any] = {}

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value of `key`, calling `compute` on a miss."""
        if key not in self._entries:
            self._entries.clear()  # first, so that two datasets are never in memory together
            self._entries[key] = compute()
        return self._entries[key]


class DatasetCache:
    """Keyed by settings and not by file contents, so its owner must drop it when the files may have changed.

    Attributes:
        rows: The rows as they were read, which trials with different splits share.
        dataset: The encoded splits.
    """

    def __init__(self) -> None:
        self.rows = SingleEntryCache()
        self.dataset = SingleEntryCache()
