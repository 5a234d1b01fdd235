"""What must hold for every registered source, field, model and task, in every pairing that is allowed."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from kinds import JOBS
from pairings import PAIRINGS, paired, trained_pair
from support import import_onnxruntime

import trainer
from trainer.config.catalog import list_option_names, list_options
from trainer.data.dataset import make_split
from trainer.schema import FIELDS, Schema
from trainer.schema.columns import Columns
from trainer.schema.ragged import Ragged
from trainer.tasks.multi import TASKS


def test_the_jobs_cover_every_registry():
    classes = {option.name: option.target for option in list_options("data")}
    assert {classes[data] for data in JOBS.values()} == set(classes.values())
    assert {model for _, model in PAIRINGS} >= set(list_option_names("model"))
    assert set(TASKS) == {kind for kind, field in FIELDS.items() if hasattr(field, "per_token")}


@pytest.mark.parametrize(("name", "model"), PAIRINGS)
@torch.no_grad()
def test_contract(name, model):
    with torch.enable_grad():
        overrides, path = paired(name, model)
        run = trainer.load(trained_pair(*overrides).path)
    predictor = run._predictor
    schema, task, network, test = predictor.schema, predictor.task, predictor.model, predictor.data().test

    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema
    assert list(run.summary["test"]) == task.metric_names
    assert run.evaluate() == run.summary["test"]

    # A row's answer doesn't depend on its batch: here the shortest, beside the longest.
    rows = test.in_order()[[0, -1]]
    together, alone = (network(*predictor.evaluator.take(test, some).inputs)[0] for some in (rows, rows[:1]))
    torch.testing.assert_close(together[: len(alone)], alone, atol=1e-4, rtol=1e-4)

    if path:
        assert_predict_equals_evaluate(run, Path(path))
    if name != "pairs":
        assert_export_equals_predict(run, Path(path) if path else None)


def new_rows(predictor, path, purpose):
    columns = Columns.join(predictor.source.read(path, predictor.reading(purpose)))
    return columns[~columns.failed]


def assert_predict_equals_evaluate(run, path):
    """A labelled file gives the model the same inputs whether it is scored or predicted for."""
    predictor = run._predictor
    scored, predicted = (
        make_split(predictor.source, new_rows(predictor, path, purpose), predictor.schema, purpose)
        for purpose in ("score", "predict")
    )
    if scored.related:  # windows and running text are cut otherwise, and have tests of their own
        return
    rows = torch.arange(len(scored))
    assert torch.equal(scored.take(rows).inputs[0], predicted.take(rows).inputs[0])


def assert_export_equals_predict(run, path):
    onnxruntime = import_onnxruntime()
    predictor = run._predictor
    run.export("model.onnx")
    if path is None or "height" in vars(predictor.schema.input):
        inputs = {name: field.example(3, 5, torch.Generator()) for name, field in predictor.schema.inputs.items()}
        given = next(iter(inputs.values())).numpy()
        if given.ndim != 4:  # no file has such rows, so `export` has checked all there is
            return
        predictor.fitted["layout"]["frame"] = predictor.schema.input.shape
    else:
        given, columns = path, new_rows(predictor, path, "predict")
        split = predictor.source.store(columns, predictor.schema, "predict")
        rows = torch.arange(1) if isinstance(split.inputs[0], Ragged) else split.in_order()  # without padding
        inputs = dict(zip(predictor.schema.inputs, split.take(rows).inputs, strict=True))
    names = [prefix + task.output for prefix, task in zip(predictor.task.prefixes, predictor.task.tasks, strict=True)]
    answers = onnxruntime.InferenceSession("model.onnx").run(names, {k: v.numpy() for k, v in inputs.items()})
    frame = run.predict(given)
    for prefix, target, values in zip(predictor.task.prefixes, predictor.schema.targets, answers, strict=True):
        if target.continuous:
            np.testing.assert_allclose(values.ravel(), frame[f"{prefix}prediction"], atol=1e-3 * target.std)
        else:
            chances = values[:, -1, 3:] if target.causal else values
            confidence = chances.max(-1).reshape(len(values), -1).min(1)
            np.testing.assert_allclose(confidence, frame[f"{prefix}confidence"][: len(values)], atol=1e-3)
