import json

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics
from support import assembled, assert_same_run, looped, resumed, stopped_after, trained, write_photos, write_table

import trainer
from trainer.engine.reporter import Reporter
from trainer.engine.signals import Signals

TABLE = "data=table", "data.path=table.csv", "model=ensemble", "model.width=16", "model.members=4", "precision=fp32"


def test_every_row_is_trained_on_and_held_out_once_with_its_group():
    write_table(rows=200, patient=[f"p{n // 4}" for n in range(200)])
    data = assembled(*TABLE, "data.target=price").data
    held_out = data.val.inputs[-1]
    assert len(data.train) + len(data.test) == 200 and torch.equal(data.train.inputs[-1], ~held_out)
    assert held_out.sum(1).eq(1).all() and held_out.any(0).all()
    assert pd.Series(held_out.int().argmax(1)).groupby(data.val.columns.groups).nunique().eq(1).all()


def test_a_member_learns_nothing_from_its_own_fold():
    write_table()
    loop = looped(*TABLE, "data.target=grade", "data.ignore=price", "epochs=3", "model.dropout=0")
    before = torch.cat([outputs for _, outputs in loop.learner.predict(loop.val)])
    own = loop.val.split.inputs[-1][:, 0]
    parts = assembled(*TABLE, "data.target=grade", "data.ignore=price", "epochs=3", "model.dropout=0")
    parts.loop.train.split.targets[0][own] ^= 1
    parts.loop.run(Reporter(), Signals())
    after = torch.cat([outputs for _, outputs in parts.loop.learner.predict(parts.loop.val)])
    assert torch.allclose(after[own], before[own], atol=1e-5) and not torch.allclose(
        after[~own], before[~own], atol=1e-2
    )


@pytest.mark.parametrize("held", ["data.split_by=size", "data.folds=3", "model.members=1"])
def test_a_chosen_validation_split_is_not_trained_on(held):
    write_table()
    data = assembled(*TABLE, "data.target=price", held).data
    assert not data.out_of_fold and sum(data.sizes.values()) == 120


def test_the_average_is_what_is_kept_and_it_resumes():
    write_table()
    overrides = *TABLE, "data.target=price", "epochs=3"
    with stopped_after(10):
        trained(*overrides, "output=run")
    assert_same_run(run := resumed("run"), trained(*overrides))
    last = run.checkpoint("last")
    assert run.summary()["best_epoch"] == 3
    assert torch.equal(run.checkpoint("best")["model"]["head.weight"], last["average"]["weights"]["head.weight"])
    assert not torch.equal(last["model"]["head.weight"], last["average"]["weights"]["head.weight"])


def test_several_labels_in_a_cell():
    frame = write_table(rows=400)
    tags = [
        [*["大"] * (size > 1000), *["north"] * (town == "Oslo")]
        for size, town in zip(frame["size"], frame.town, strict=True)
    ]
    frame.assign(tags=["; ".join(own) for own in tags]).to_csv("table.csv", index=False)
    model = trainer.load(trained(*TABLE, "data.target=tags", "data.labels=;", "epochs=10", "figures=true").path)
    assert model.summary["test"]["f1"] > 0.9 and list(pd.read_csv(model.path / "classes.csv")["class"]) == [
        "north",
        "大",
    ]
    counts = json.loads((model.path / "schema.json").read_bytes())["counts"]
    assert counts == pytest.approx([np.mean([name in own for own in tags]) for name in ("north", "大")], abs=0.05)
    rows = model.predict("table.csv", probabilities=True)
    true, chosen = ([[name in own for name in ("north", "大")] for own in some] for some in (tags, rows.prediction))
    assert np.array_equal(chosen, rows.filter(like="probability_") >= 0.5) and "" in set(rows.prediction)
    with pytest.warns(UserWarning, match="trained on"):
        scores = model.evaluate("table.csv")
    assert scores["f1"] == pytest.approx(metrics.f1_score(true, chosen, average="macro"))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(true, chosen))
    assert set(model.predict("table.csv", threshold=0).prediction) == {"north;大"}


@pytest.mark.parametrize("data", ["folder", "text"])
def test_photos_and_texts_take_several_labels(data):
    write_photos()
    colours = ["red", "green", "blue"] * 12
    column = [
        f"photos/{one}/{one}{n // 3}.png" if data == "folder" else f"{one} number {n} of many"
        for n, one in enumerate(colours)
    ]
    pd.DataFrame({"input": column, "tags": [f"{one}|all" for one in colours]}).to_csv("labels.csv", index=False)
    model = trainer.load(
        trained(f"data={data}", "data.path=labels.csv", "data.target=tags", "data.labels=|", "model=mlp").path
    )
    assert model.predict(column[0]).prediction[0] == "all|red"
