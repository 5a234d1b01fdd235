"""On data with a planted cause, which must come out on top."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from kinds import job
from standin import stand_in
from support import in_process, trained, write_table

from trainer.inference.explain import explain
from trainer.inference.predictor import Predictor


def explained(*inputs):
    return {figure.name: figure for figure in explain(Predictor(Path("run"), ["device=cpu"]), inputs, print)}


def write_patches():
    """Noise, in which one class has a bright patch. Photo 0 of that class is filed wrongly."""
    draw = np.random.RandomState(0)
    for name in ("patch", "plain"):
        Path("photos", name).mkdir(parents=True)
    for index in range(200):
        pixels, patched = draw.randint(0, 120, (24, 24), np.uint8), index % 2 == 0
        pixels[3:9, 15:21] += np.uint8(130 * patched)
        PIL.Image.fromarray(pixels).save(f"photos/{'patch' if patched and index else 'plain'}/{index}.png")


@pytest.mark.parametrize("model", ["cnn", "lenet", "resnet", "softmax"])
def test_the_patch_and_the_misfiled_photo(model):
    write_patches()
    epochs = 2 if model in ("cnn", "resnet") else 4  # in four, these two memorise the wrong label
    trained(
        "data=folder", "data.path=photos", f"model={model}", "data.augment.crop=0", f"epochs={epochs}", "output=run"
    )
    figures = explained()
    assert Path(figures["suspects"].table[0]["example"]).name == "0.png"
    assert figures.keys() == {"filters", "saliency", "suspects"} | ({"feature_maps"} if model != "softmax" else set())
    for heat in explained("photos/patch/2.png", "photos/patch/4.png")["saliency"].arguments["heat"]:
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        assert abs(row - 5.5) <= 5 and abs(column - 17.5) <= 5


@pytest.mark.parametrize("target", ["price", "grade"])
def test_the_column_its_effect_and_the_mistyped_row(target):
    frame = write_table(
        rows=400,
        noise=np.random.RandomState(1).randn(400),
        sold=np.random.RandomState(2).choice(pd.date_range("2020", periods=900), 400),
    )
    row = frame["size"].idxmin()
    frame.loc[row, ["price", "grade"]] = 2e6, "large"
    frame.to_csv("table.csv", index=False)
    others = "grade" if target == "price" else "price"
    trained(
        "data=table", "data.path=table.csv", f"data.target={target}", f"data.ignore={others}", "epochs=6", "output=run"
    )
    said = in_process("trainer", "explain", "run", "device=cpu").stdout
    importance, effects, suspects = (
        pd.read_csv(f"run/explain/{name}.csv") for name in ("importance", "effects", "suspects")
    )
    assert list(importance) == ["column", "importance", "spread"] and importance.column[0] == "size" and "size" in said
    assert importance.importance[0] > 5 * importance.set_index("column").importance["noise"]
    assert suspects.example[0] == f"row {row + 2}"
    size = effects[effects.column == "size"]
    if target == "price":
        assert np.polyfit(size.value.astype(float), size.price, 1)[0] == pytest.approx(1000, rel=0.2)
    reasons = pd.DataFrame(explained("table.csv")["reasons"].table)
    assert reasons.groupby("row").column.first().mode()[0] == "size"


@pytest.mark.parametrize("model", ["lstm", "mlp optimizer.lr=0.02", "lstm data.hashing=true"])
def test_the_word(model):
    draw, fillers = random.Random(0), [f"word{n}" for n in range(40)]
    texts = [" ".join(draw.sample([*draw.sample(fillers, 6), *["환"] * (n % 2)], 6 + n % 2)) for n in range(400)]
    pd.DataFrame({"text": texts, "label": ["keep", "refund"] * 200}).to_csv("texts.csv", index=False)
    trained("data=text", "data.path=texts.csv", *f"model={model}".split(), "epochs=3", "output=run")
    words = pd.DataFrame(explained()["words"].table)
    assert words[words.towards == "refund"].word.iloc[0] == "환"
    first = explained("word1 word2 환 word3 unheard")["words"].table[0]
    assert (first["word"], first["prediction"]) == ("환", "refund")


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("sample", "feature_maps filters saliency suspects"),
        ("several", "effects importance"),
        ("series", "importance"),
        ("text", "suspects words"),
        ("pairs", "attention"),
    ],
)
def test_each_kind_writes_its_figures_on_a_device(kind, files):
    trained(*job(kind)[0], "epochs=1", "output=run")
    with stand_in():
        in_process("trainer", "explain", "run", "-o", "out")
    assert sorted(path.stem for path in Path("out").glob("*.png")) == files.split()


def test_what_cannot_be_explained_is_refused_and_no_data_is_overwritten():
    write_table("importance.csv")
    trained("data=table", "data.path=importance.csv", "data.target=price", "epochs=1", "output=run")
    assert "is the data of" in in_process("trainer", "explain", "run", "-o", ".", status=2).stderr
    trained(*job("corpus")[0], "epochs=1", "output=corpus")
    assert "nothing to explain" in in_process("trainer", "explain", "corpus", status=2).stderr
