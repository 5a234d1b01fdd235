"""A progress bar for the slow parts of reading."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.progress import track

from trainer.platforms import in_notebook


def tracked[T](items: Sequence[T], about: str) -> Iterator[T]:
    """Yield the items under a progress bar, if standard error is a terminal."""
    console = Console(stderr=True, force_jupyter=False, force_terminal=False if in_notebook() else None)
    yield from track(items, about, console=console, transient=True, disable=not (console.is_terminal and items))
