"""Lays out labelled lines, tables and sentences so that they fit the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

from trainer.platforms import in_notebook
from trainer.report.text import printable

LABEL = 10  # cells
GAP = 2
SHORTEST_NAME = 24


class SafeConsole(Console):
    """Spells out control characters, whatever part of the program prints them."""

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=printable(segment.text))


def console(stderr: bool = False) -> Console:
    """Return a console on which users' text, such as a class called [red], stays text."""
    plain: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False, "soft_wrap": True}
    # A notebook paints standard error red, and rich would give each line an output of its own.
    return SafeConsole(stderr=stderr and not in_notebook(), force_jupyter=False, **plain)


def filled(words: Iterable[str], indent: int, first: str = "") -> str:
    """Join words with spaces into lines that begin at `indent`, the first of them after the text `first`."""
    width, lines = console().width, [padded(first, indent)]
    for place, word in enumerate(words):
        if place and cell_len(lines[-1]) + 1 + cell_len(word) > width:
            lines.append(" " * indent + word)
        else:
            lines[-1] += f" {word}" if place else word
    return "\n".join(lines)


def fields(named: dict[str, str]) -> Text:
    """Lay out a line for each label. A long list breaks after its commas; a command stays whole, to be pasted."""
    lines = []
    for label, value in named.items():
        *items, last = [value] if value.startswith("train") else value.split(", ")
        lines.append(line := Text(filled([*(f"{item}," for item in items), last], LABEL, label)))
        line.stylize("cyan", 0, len(label))
    return Text("\n").join(lines)


def prose(text: str, style: str = "") -> Text:
    """Break sentences between words on a terminal. In a file they stay on one line, to be searched."""
    if not console(stderr=True).is_terminal:
        return Text(text, style)
    return Text(
        "\n".join(line if line.startswith("pip ") else filled(line.split(" "), 0) for line in text.split("\n")), style
    )


def padded(text: str, width: int, right: bool = False) -> str:
    space = " " * (width - cell_len(text))
    return space + text if right else text + space


def widths_of(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def fits(widths: Sequence[int]) -> bool:
    return sum(widths) + GAP * (len(widths) - 1) <= console().width


def row_line(cells: Sequence[str], widths: Sequence[int], names: int) -> str:
    """Set the first `names` cells to the left of their columns, and the numbers after them to the right."""
    pairs = enumerate(zip(cells, widths, strict=True))
    return (" " * GAP).join(padded(cell, width, right=place >= names) for place, (cell, width) in pairs).rstrip()


def columns(headings: list[str], rows: list[list[str]], bold: str = "", names: int = 1) -> Text:
    """Lay out a table, in which the row named `bold` stands out.

    If it is too wide, long names lose their beginnings; if it still is, its last columns go into a second table.
    """
    widths = widths_of([headings, *rows])
    room = max(SHORTEST_NAME, console().width - sum(widths[1:]) - GAP * len(widths[1:]))
    table = [[_ending(name, room), *rest] for name, *rest in (headings, *rows)]
    widths = widths_of(table)
    count = next((count for count in range(len(widths), 2, -1) if fits(widths[:count])), 2)
    styles = ["cyan", *("bold" if row[0] == bold else "" for row in rows)]
    lines = [
        Text(row_line(row[:count], widths[:count], names), style) for row, style in zip(table, styles, strict=True)
    ]
    if count < len(widths):
        headings, *rows = ([row[0], *row[count:]] for row in (headings, *rows))
        lines.append(columns(headings, rows, bold))
    return Text("\n").join(lines)


def _ending(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return "…" + next(text[start:] for start in range(len(text)) if cell_len(text[start:]) < width)
