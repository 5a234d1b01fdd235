"""A trained model's answers for new inputs, in the data's own names and units."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from trainer.data.batches import EvalBatches
from trainer.data.dataset import make_split
from trainer.data.storage import Split
from trainer.errors import UsageError, suggest
from trainer.inference.predictor import Predictor
from trainer.schema import FigureData
from trainer.tasks.task import Decoding


def predictions(
    predictor: Predictor,
    given: Sequence[Any],
    decoding: Decoding,
    tell: Callable[[str], None],
    figures: list[FigureData] | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield a row for each input, in their order, a part at a time. `figures` gets that of the first forecast."""
    _check_decoding(predictor, decoding)
    if figures is not None and not predictor.task.tasks[0].plots_predictions:
        raise UsageError("--plot draws a forecast, and this run was not trained on data=series.")
    reading, told = predictor.reading("predict"), set()
    for columns in predictor.source.read_each(given, reading):
        if not len(columns):
            continue
        answers = pd.DataFrame(index=range(len(columns)))
        if not columns.failed.all():
            split = make_split(predictor.source, columns, predictor.schema, "predict")
            columns, answers = split.answered, _answers(predictor, split, decoding)
            columns.fail(answers.isna().any(axis=1).to_numpy(), "values too far from those in training")
            answers = answers.mask(pd.Series(columns.failed), axis=0) if columns.failed.any() else answers
            if figures == []:
                figures.append(_future_figure(predictor, split, answers))
        shown = pd.DataFrame(columns.shown or {"row": columns.places})
        yield pd.concat([shown, answers], axis=1).assign(problem=columns.problems)[columns.origins != ""]
        for note in reading.notes:
            if note not in told:
                told.add(note)
                tell(note)


def _check_decoding(predictor: Predictor, decoding: Decoding) -> None:
    tasks = predictor.task.tasks
    classes = [name for task in tasks for name in task.get_class_names()]
    if decoding.top_k > 1 and not any(task.ranks for task in tasks):
        raise UsageError("--top-k is for a model that chooses one class, or the next token.")
    if decoding.probabilities and not classes:
        raise UsageError("--probabilities is for a model that chooses one class.")
    if decoding.positive is not None and decoding.threshold is None:
        raise UsageError("--positive names the class for a --threshold, and there is none.")
    if decoding.threshold is not None and not any(task.positive_class(Decoding()) for task in tasks):
        raise UsageError("--threshold is for a model that chooses between two classes.")
    if decoding.threshold is not None and not any(task.positive_class(decoding) for task in tasks):
        raise UsageError(f"There is no class '{decoding.positive}'. {suggest(decoding.positive, classes)}")


def _future_figure(predictor: Predictor, split: Split, answers: pd.DataFrame) -> FigureData:
    prefix = predictor.task.prefixes[0]
    own = {name.removeprefix(prefix): answers[name] for name in answers if name.startswith(prefix)}
    bands = {name: values.to_numpy().reshape(len(split), -1) for name, values in own.items()}
    return predictor.task.tasks[0].build_prediction_figure(split.columns, split.in_order().numpy(), bands)


def _answers(predictor: Predictor, split: Split, decoding: Decoding) -> pd.DataFrame:
    batches = EvalBatches(split, predictor.predicting_feed)
    with predictor.evaluator.scorer.evaluation_mode():
        parts = [predictor.task.predict(predictor.model, batch, decoding) for batch in batches]
    order = torch.cat(batches.rows).argsort().cpu().numpy()
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts])[order].ravel() for name in parts[0]})
