import random

import pytest
import torch
from seqeval import metrics
from support import task_for

from trainer.schema import Tags
from trainer.schema.batch import MISSING


def scored(classes, true, predicted):
    def padded(sentences):
        rows = [torch.tensor([classes.index(tag) for tag in tags]) for tags in sentences]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=MISSING)

    task = task_for([Tags("tag", 1.0, classes)]).tasks[0]
    outputs = torch.nn.functional.one_hot(padded(predicted).clamp(min=0), len(classes)).float()
    task.update(sums := task.init_state(), outputs, padded(true))
    return task.compute(sums)


@pytest.mark.parametrize("marks", ["BI", "BIES"])
def test_span_scores_are_seqevals_even_for_ill_formed_tags(marks):
    draw, classes = random.Random(0), [f"{mark}-{kind}" for mark in marks for kind in ("city", "day-time")] + ["O"]
    true = [draw.choices(classes, k=draw.randint(1, 12)) for _ in range(200)]
    predicted = [[tag if draw.random() < 0.7 else draw.choice(classes) for tag in tags] for tags in true]
    scores = scored(classes, true, predicted)
    for name in ("precision", "recall", "f1", "accuracy"):
        assert scores[name] == pytest.approx(getattr(metrics, f"{name}_score")(true, predicted))


def test_tags_that_are_not_spans_get_token_accuracy():
    scores = scored(["NOUN", "VERB"], [["NOUN", "VERB"], ["NOUN"]], [["NOUN", "NOUN"], ["NOUN"]])
    assert scores.keys() == {"loss", "accuracy"} and scores["accuracy"] == 2 / 3
