"""Train, move the run, delete the data, and predict from raw inputs in a new process."""

import io
import shutil
from pathlib import Path

import pandas as pd
import PIL.Image
import pytest
import torch
from kinds import KINDS, job
from support import assembled, command, trained

from trainer.schema.text import RESERVED


def raw_inputs(kind, data):
    """Copy the test split's inputs out of `data/`, and return the argument that names them."""
    names, places = data.test.columns.names, data.test.columns.places
    if kind in ("sample", "folder"):
        Path("new").mkdir()
        for row in range(len(data.test)):
            if kind == "folder":
                shutil.copy(places[row], f"new/{row:03}.png")
            else:
                PIL.Image.fromarray(data.test.inputs[0][row, ..., 0].numpy()).save(f"new/{row:03}.png")
        return "new"
    if kind in ("table", "several"):
        rows = pd.read_csv("data/table.csv").iloc[places - 2]
        rows.drop(columns="price").iloc[:, ::-1].to_csv("new.csv", index=False)
    elif kind == "series":
        pd.read_csv("data/sales.csv")[:-3].to_csv("new.csv", index=False)
    elif kind == "corpus":
        Path("new.txt").write_text("the cat sat on", "utf-8")
    else:
        Path("new.txt").write_text("\n".join(one if kind == "text" else " ".join(one) for one in names), "utf-8")
    return next(Path().glob("new.*"))


@torch.no_grad()
def at_training_time(kind, parts, model):
    """What the model answers for the tensors that training stored, one example at a time."""
    data, target = parts.data, parts.data.schema.targets[-1]
    if kind == "corpus":
        field = data.schema.input
        chances = model(torch.tensor([field.indices("the cat sat on")]))[0, -1].softmax(0)[RESERVED:]
        return {"prediction": [field.vocabulary[chances.argmax()]], "confidence": [chances.max().item()]}
    inputs = [parts.feed.deliver(data.test.take(row[None])).inputs[0] for row in data.test.in_order().sort().values]
    if kind == "pairs":
        return {"prediction": [target.text.decode(model.translate(one)[0]).strip() for one in inputs]}
    outputs = [model(one)[0] for one in inputs]
    if kind == "tagged":
        return {"prediction": [" ".join(target.classes[tag] for tag in one.argmax(1)) for one in outputs]}
    if kind in ("table", "series"):
        return {"prediction": target.decode(torch.cat(outputs) if kind == "table" else outputs[-1][:3]).tolist()}
    chances, indices = torch.stack(outputs)[:, -target.outputs :].softmax(1).max(1)
    prefix = "grade/" * (kind == "several")
    classes = [target.classes[index].replace("=", "'=") for index in indices]
    return {f"{prefix}prediction": classes, f"{prefix}confidence": chances.tolist()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_moved_run_predicts_as_it_did_in_training(kind):
    overrides, _ = job(kind)
    run, parts = trained(*overrides), assembled(*overrides)
    model = parts.loop.learner.model.eval()
    model.load_state_dict(run.final_weights() or run.best_weights())
    expected, given = at_training_time(kind, parts, model), raw_inputs(kind, parts.data)
    shutil.move(run.path, "搬家 (1)")
    for folder in ("data", "public"):
        shutil.rmtree(folder, ignore_errors=True)

    rows = pd.read_csv(io.StringIO(command("trainer", "predict", "搬家 (1)", given).stdout), keep_default_na=False)
    assert set(rows["problem"]) == {""}
    for column, values in expected.items():
        assert rows[column].tolist() == (values if isinstance(values[0], str) else pytest.approx(values, rel=1e-4))
