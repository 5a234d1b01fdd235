"""Figures as PNG files. matplotlib's pyplot, with its windows and global state, is not used."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from rich.cells import cell_len, set_cell_size

from trainer.run.files import write_atomically

# Those that Linux, macOS and Windows have for Chinese, Japanese and Korean.
WIDE_FONTS = (
    *("Noto Sans CJK JP", "WenQuanYi Zen Hei", "PingFang SC", "Apple SD Gothic Neo"),
    *("Arial Unicode MS", "Microsoft YaHei", "Microsoft JhengHei", "Malgun Gothic"),
)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in WIDE_FONTS if name in installed)]


def lacks_font(text: str) -> bool:
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in _fonts()]
    return any(not any(font.get_char_index(ord(letter)) for font in fonts) for letter in set(text) if letter.isalpha())


@contextmanager
def figure(path: Path, width: float, height: float, fitted: bool = True) -> Iterator[Figure]:
    """Yield a figure that is saved on leaving, in which users' text stays text.

    Having the layout `fitted` draws everything twice, so the figures that every run makes place their own `panel`s.
    """
    style: Any = {
        "font.family": _fonts(),
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn, png = Figure((width, height), dpi=100, layout="constrained" if fitted else None), io.BytesIO()
        yield drawn
        FigureCanvasAgg(drawn).print_png(png, pil_kwargs={"compress_level": 1})
    write_atomically(path, png.getvalue())


def panel(drawn: Figure, left: float, bottom: float, width: float, height: float) -> Any:
    """Add axes at a place given in inches."""
    across, up = drawn.get_size_inches()
    return drawn.add_axes((left / across, bottom / up, width / across, height / up))


def label_cells(axes: Any, columns: list[str], rows: list[str], size: float) -> None:
    """Label a matrix's columns and rows with plain text, which is drawn faster than ticks are."""
    axes.set_axis_off()
    slanted = {"rotation": 45 if len(columns) <= 20 else 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    look = {"ha": "center", "va": "top"} if max(map(cell_len, columns)) <= 3 and len(columns) <= 20 else slanted
    for x, name in enumerate(columns):
        axes.text(x, -0.015, name, transform=axes.get_xaxis_transform(), size=size, **look)
    for y, name in enumerate(rows):
        axes.text(-0.01, y, name, transform=axes.get_yaxis_transform(), ha="right", va="center", size=size)


def clipped(text: str, width: int) -> str:
    """Return the text on one line of at most `width` cells, of which a Chinese character takes two."""
    line = " ".join(text.split())
    return line if cell_len(line) <= width else set_cell_size(line, width - 1).rstrip() + "…"


def log_x(axes: Any) -> None:
    """Make the x axis logarithmic, with plain labels, since the usual ones are written as mathematics."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
