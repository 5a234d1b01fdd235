"""Draws each `FigureData` into a folder and into TensorBoard."""

from collections.abc import Callable, Iterable
from pathlib import Path

from trainer.report import class_plots, explanation_plots, forecast_plot, plots
from trainer.report.board import Board
from trainer.report.figures import lacks_font
from trainer.report.spreadsheet import write_rows
from trainer.schema import FigureData

# Every figure, by its name.
FIGURES: dict[str, Callable[..., None]] = {
    "curves": plots.draw_curves,
    "errors": plots.draw_errors,
    "forecast": forecast_plot.draw_forecast,
    "attention": plots.draw_attention,
    "surface": plots.draw_surfaces,
    "confusion": class_plots.draw_confusion,
    "classes": class_plots.draw_classes,
    "threshold": class_plots.draw_threshold,
    "reliability": class_plots.draw_reliability,
    "mistakes": class_plots.draw_mistakes,
    "filters": explanation_plots.draw_filters,
    "feature_maps": explanation_plots.draw_feature_maps,
    "saliency": explanation_plots.draw_saliency,
    "importance": explanation_plots.draw_importance,
    "effects": explanation_plots.draw_effects,
    "reasons": explanation_plots.draw_bars,
    "words": explanation_plots.draw_bars,
    "suspects": explanation_plots.draw_suspects,
}


def draw_figures(figures: Iterable[FigureData], folder: Path, board: Board | None = None, step: int = 0) -> list[str]:
    """Draw them, and return what the user should be told. A figure of one `step` has that in its file's name."""
    readable = True
    for figure in figures:
        name = figure.name + figure.suffix
        path = folder / (f"{name}_{step}.png" if step else f"{name}.png")
        FIGURES[figure.name](path, **figure.arguments)
        if figure.table:
            write_rows(path.with_suffix(".csv"), figure.table)
        if board:
            board.picture(name, path)
        readable = readable and not lacks_font(str(figure.arguments))
    return (
        [] if readable else ["No font here has all the characters in the figures. Install one, such as Noto Sans CJK."]
    )
