"""Scores a trained model."""

from collections.abc import Callable
from pathlib import Path

from trainer.data.dataset import account_for_failures, make_split
from trainer.data.source import as_path
from trainer.errors import require_path
from trainer.evaluation.evaluator import Result
from trainer.inference.predictor import Predictor
from trainer.schema import Columns

SEEN = {"path": "The model was trained on examples of", "val_path": "The best weights were chosen on"}


def evaluate(
    predictor: Predictor, data: str | Path | None, tell: Callable[[str], None], figures: Path | None = None
) -> tuple[Result, int]:
    """Score labelled `data`, or else the run's test split. Return the number of examples too."""
    reading, val = predictor.reading("score"), None
    if data is None:
        own = predictor.data()
        split, val = own.test, own.val
    else:
        require_path(path := as_path(data))
        if (role := SEEN.get(predictor.role_of(path) or "")) and not predictor.source.reports_seen_rows(reading):
            reading.notes.append(f"{role} {path}, so these are no test scores. `trainer evaluate RUN` gives those.")
        account_for_failures(columns := Columns.join(predictor.source.read(path, reading)), reading)
        split = make_split(predictor.source, columns[~columns.failed], predictor.schema, "score")
    result = predictor.evaluator.result(split)
    if figures:
        from trainer.report.gallery import draw_figures

        reading.notes += draw_figures([predictor.curves(), *predictor.evaluator.figures(split, result, val)], figures)
    for note in dict.fromkeys(reading.notes):
        tell(note)
    return result, len(split)
