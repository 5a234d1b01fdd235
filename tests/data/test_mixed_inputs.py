"""Any column may have any name, and texts, images and numbers combine freely."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import in_process, loaded, resumed, serve_tiny_models, stopped_after, trained, write_photos, write_table

import trainer
from trainer.training.bare_path import expand_path

ENSEMBLE = "data=table", "data.path=table.csv", "model=ensemble", "model.members=2", "model.width=8", "epochs=2"
OUTPUT_NAMES = ["prediction", "confidence", "problem", "row", "file", "lower", "rows", "input row", "probability_a"]


def write_tickets():
    """The label follows from either the subject or the body."""
    generator = np.random.default_rng(0)
    words = ["please", "check", "my", "account", "today", "again", "about", "this", "order", "thanks"]
    rows = []
    for label in generator.choice(["invoice", "parcel"], 200):
        texts = [" ".join(generator.choice(words, word_count)) for word_count in (4, 12)]
        texts[generator.integers(2)] += f" {label}"
        rows.append([*texts, label])
    pd.DataFrame(rows, columns=["subject", "body", "label"]).to_csv("table.csv", index=False)


def test_a_text_model_reads_every_text_column():
    write_tickets()
    model = trainer.load(trained("data=text", "data.path=table.csv", "model=softmax", "optimizer.lr=0.1").path)
    new_rows = pd.DataFrame({"subject": ["invoice", "thanks"], "body": ["thanks", "parcel"]})
    assert model.summary["test"]["accuracy"] == 1 and model.predict(new_rows)["prediction"].tolist() == [
        "invoice",
        "parcel",
    ]
    assert (
        "subject" in loaded("data=text", "data.path=table.csv", "data.target=label", "data.text=body").reading.left_out
    )
    assert expand_path(["table.csv", "model=mlp"])[0] == "data=text"
    assert expand_path(["table.csv", "data.target=label", "model.text_encoder=auto"])[0] == "data=table"


@pytest.mark.parametrize("names", [["subject", "prediction"], ["photo"]])
def test_a_table_needs_no_numbers_beside_its_texts_or_images(names, monkeypatch):
    serve_tiny_models(monkeypatch)
    if names == ["photo"]:
        write_photos()
        paths = sorted(Path("photos").glob("*/*"))
        pd.DataFrame({"photo": paths, "label": np.linspace(0, 1, len(paths))}).to_csv("table.csv", index=False)
    else:
        write_tickets()
        pd.read_csv("table.csv").set_axis([*names, "label"], axis=1).to_csv("table.csv", index=False)
    run = trained(*ENSEMBLE, "data.target=label", "figures=true", "output=run")
    assert [name.removesuffix(" column") for name in run.schema()["inputs"]] == names
    model = trainer.load(run.path)
    assert model.predict("table.csv")["prediction"].notna().all()
    in_process("trainer", "explain", "run")
    in_process("trainer", "export", "run", "-o", "model.onnx")


@pytest.mark.parametrize("target", ["prediction", "problem"])
def test_columns_may_be_named_as_the_output_columns_are(target):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.random((60, len(OUTPUT_NAMES))).round(2), columns=OUTPUT_NAMES)
    frame[target] = np.where(frame["rows"] > 0.5, "a", "b")
    frame.to_csv("table.csv", index=False)
    ignored = [name for name in OUTPUT_NAMES[:5] if name != target]
    overrides = "data=table", "data.path=table.csv", f"data.target={target}", f"data.ignore=[{','.join(ignored)}]"
    rows = trainer.load(trained(*overrides, "epochs=1").path).predict(["table.csv"] * 2, probabilities=True)[:60]
    assert rows.columns.is_unique and set(rows["prediction"]) <= {"a", "b"} and set(rows["problem"]) == {""}
    for name in ignored:
        assert rows[f"input {name}"].astype(float).tolist() == frame[name].tolist()


def test_a_resumed_run_keeps_its_spec_and_its_splits_when_the_rules_change(monkeypatch):
    write_table()
    overrides = "data=table", "data.path=table.csv", "data.target=price", "epochs=2"
    expected = trained(*overrides).summary()["test"]
    with stopped_after(2):
        trained(*overrides, "output=run")
    monkeypatch.setattr("trainer.data.splits.SPLIT_SEED", 1)
    monkeypatch.setattr("trainer.data.tabular.base_source.infer_table_spec", None)
    monkeypatch.setattr("trainer.data.tabular.base_source.find_total_rows", None)
    assert resumed("run").summary()["test"] == expected
    assert json.loads(Path("run/schema.json").read_bytes())["table_spec"]["columns"][0]["parser"]["type"] == "number"


def test_a_category_that_decides_the_target_is_also_scored_as_unseen():
    generator = np.random.default_rng(0)
    products = generator.integers(30, size=900)
    units = generator.uniform(10, 200, 30)[products] + generator.normal(0, 3, 900)
    frame = pd.DataFrame({"product_id": np.char.add("P", products.astype(str)), "x": generator.random(900), "y": units})
    frame.to_csv("table.csv", index=False)
    summary = trained("data=table", "data.path=table.csv", "data.target=y", "model=linear").summary()
    assert summary["test"]["r2"] > 0.98 and summary["unseen"]["product_id"]["r2"] < 0.1
    assert any("data.group=product_id" in remark for remark in summary["remarks"])
