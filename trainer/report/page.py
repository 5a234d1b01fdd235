"""A report's parts, and the HTML page that `report.html` makes of them."""

import base64
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, Self

import jinja2

from trainer import __version__


class Picture(NamedTuple):
    name: str
    png: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path.stem.replace("_", " "), path.read_bytes())

    @property
    def url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"

    @property
    def width(self) -> int:
        return int.from_bytes(self.png[16:20], "big")


class Table(NamedTuple):
    """Headings and then rows, whose first `names` cells are text and the others numbers."""

    cells: list[list[str]]
    names: int = 1


@dataclass
class Section:
    """What stands under one heading, in this order."""

    heading: str
    commands: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    table: Table | None = None
    sentences: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


class Chapter(NamedTuple):
    heading: str
    sections: list[Section]


class Page(NamedTuple):
    title: str
    chapters: list[Chapter]


def as_html(page: Page, title: str | None = None) -> str:
    """Return the page, with all text escaped."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string((files("trainer.report") / "report.html").read_text("utf-8"))
    return template.render(title=title or page.title, chapters=page.chapters, version=__version__)
