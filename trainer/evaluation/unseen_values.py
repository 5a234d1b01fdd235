"""Scores a table's model as if a category that decides its target had only values that it has not seen."""

import copy

from trainer.data.dataset import Dataset
from trainer.evaluation.evaluator import Evaluator
from trainer.report.text import number
from trainer.schema import Scores


def score_unseen_values(evaluator: Evaluator, data: Dataset) -> dict[str, Scores]:
    """Return, for each of `data.reading.entity_columns`, the test scores with that column's values unknown."""
    scores = {}
    for name in data.reading.entity_columns:
        field = data.schema.input
        stored_rows = data.test.inputs[0].clone()
        stored_rows[:, field.stored_columns()[name]] = field.shape[0]  # the index of an unknown category
        split = copy.copy(data.test)
        split.inputs = [stored_rows, *data.test.inputs[1:]]
        scores[name] = evaluator.scores(split)
    return scores


def describe_unseen_values(scores: dict[str, Scores], monitor: str) -> list[str]:
    metric = "accuracy" if all("accuracy" in column_scores for column_scores in scores.values()) else monitor
    return [
        f"'{name}' alone decides the target. For values of it that the model has not seen, test {metric} is "
        f"{number(column_scores[metric])}. If new rows will have new values, train with data.group={name}."
        for name, column_scores in scores.items()
    ]
