import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import assert_same_run, loaded, resumed, stopped_after, trained, write_table

from trainer.errors import UsageError
from trainer.schema import Schema

TABLE = "data=table", "data.path=table.csv"


def kinds(data):
    return {column.name: column.kind for column in data.schema.input.columns}


def test_kinds_are_inferred_shown_and_can_be_overridden():
    rows = np.arange(120)
    extra = {"id": rows * 7, "row": rows, "memo": [f"a long remark on house number {n}" for n in rows], "same": 1}
    write_table(**extra, sold=pd.date_range("2020-01-01", periods=120, freq="10D"), rooms=rows * 7 % 4)
    data = loaded(*TABLE, "data.target=price")
    assert kinds(data) == {"size": "number", "town": "category", "grade": "category", "sold": "date", "rooms": "number"}
    reasons = {name: re.split("[;,]", reason)[0] for name, reason in data.reading.left_out.items()}
    assert reasons == {"id": "an ID", "row": "an ID", "memo": "free text", "same": "constant"}
    assert Schema.from_json(data.schema.to_json()) == data.schema
    data = loaded(*TABLE, "data.target=price", "data.categories=rooms", "data.ignore=[town,sold]", "data.numbers=id")
    assert kinds(data) == {"size": "number", "grade": "category", "id": "number", "rooms": "category"}


def test_na_is_a_gap_in_numbers_but_a_country_and_a_class():
    write_table(size=["?", "NA", *map(str, range(0, 236, 2))], town=["NA", "NO"] * 60, grade=["NA", "EU", "AS"] * 40)
    data = loaded(*TABLE, "data.target=grade")
    assert kinds(data)["size"] == "number" and data.train.inputs[0].isfinite().all()
    assert sorted(data.schema.input.columns[1].categories) == ["NA", "NO"]
    assert data.schema.targets[0].classes == ["AS", "EU", "NA"]


def test_only_training_rows_are_fitted():
    frame = write_table()
    before = loaded(*TABLE, "data.target=price")
    sizes = before.schema.input.numbers[0].decode(before.train.inputs[0][:, 0].double().numpy()).round(2)
    held = ~frame["size"].isin(sizes)
    frame.loc[held, ["size", "town"]] = [np.nan, "Rome"]
    frame.loc[held, "price"] *= -1.5
    frame.to_csv("table.csv", index=False)
    after = loaded(*TABLE, "data.target=price")
    assert after.schema == before.schema and after.train.checksum() == before.train.checksum()
    assert after.val.checksum() != before.val.checksum() and after.val.inputs[0].isfinite().all()


def test_a_file_sorted_by_class_is_stratified_and_a_lone_row_trains():
    write_table(grade=["a"] * 79 + ["b"] * 40 + ["c"])
    data = loaded(*TABLE, "data.target=grade")
    assert data.train.targets[0].bincount()[2] == 1
    assert data.val.targets[0].bincount().tolist() == data.test.targets[0].bincount().tolist() == [12, 6]


@pytest.mark.parametrize(
    ("stars", "override", "kind"),
    [([1, 2, 3], "loss=auto", "label"), ([1, 2, 3], "loss=huber", "number"), ([1.5, 2, 3], "loss=auto", "number")],
)
def test_the_target_and_the_loss_decide_the_task(stars, override, kind):
    write_table(stars=stars * 40)
    assert loaded(*TABLE, "data.target=stars", override).schema.targets[0].kind == kind


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("data.target=price model=softmax", "Use model=linear"),
        ("data.target=grade model=linear", "Use model=softmax"),
        ("data.target=grade loss=mse", "needs a target of numbers"),
        ("data.target=grade model=resnet", "Models that take it: ensemble, linear, mlp, softmax"),
        ("data.target=[price,grade] loss.weights=[1]", "a number for each target"),
        ("data.target=price early_stopping.monitor=accuracy", "no metric 'accuracy'"),
        ("epochs=1", "Set data.target. table.csv has: size, town"),
    ],
)
def test_a_mistake_is_refused(overrides, expected):
    write_table()
    with pytest.raises(UsageError, match=expected):
        trained(*TABLE, *overrides.split())


def test_too_many_classes_or_categories_are_refused():
    write_table(
        rows=30_000, code=[f"c{n % 5000}" for n in range(30_000)], other=[f"c{n % 6000}" for n in range(30_000)]
    )
    with pytest.raises(UsageError, match="limit is 2,000"):
        loaded(*TABLE, "data.target=code")
    with pytest.raises(UsageError, match=r"limit is 10,000.*'other'"):
        loaded(*TABLE, "data.target=price")


def test_a_test_file_is_matched_by_column_and_class_names():
    frame = write_table()
    frame[frame.grade == "small"].iloc[:, ::-1].to_csv("test.csv", index=False)
    assert loaded(*TABLE, "data.target=grade", "data.test_path=test.csv").test.targets[0].unique().tolist() == [1]
    frame.drop(columns="town").to_csv("test.csv", index=False)
    with pytest.raises(UsageError, match=r"test\.csv has no column 'town'"):
        loaded(*TABLE, "data.target=grade", "data.test_path=test.csv")


def test_a_linear_fit_is_in_the_columns_own_units():
    write_table().rename(columns={"price": "price ($)"}).to_csv("table.csv", index=False)
    run = trained(*TABLE, "data.target=price ($)", "data.ignore=grade", "model=linear")
    rows = {
        row["term"]: row for row in csv.DictReader((run.path / "coefficients.csv").read_text("utf-8-sig").splitlines())
    }
    assert float(rows["size"]["closed_form"]) == pytest.approx(1000, rel=1e-5)
    assert float(rows["size"]["trained"]) == pytest.approx(1000, rel=1e-2)
    assert max(abs(float(row["closed_form"])) for term, row in rows.items() if "town" in term) == pytest.approx(
        2e5, 1e-4
    )
    summary = run.summary()
    assert summary["closed_form"]["rmse"] < 1 and summary["test"]["r2"] > 0.999 and summary["baseline"]["rmse"] > 1e5


def test_several_targets_with_missing_labels_learn_and_resume():
    frame = write_table(rows=300)
    frame.loc[::3, "price"], frame.loc[1::3, "grade"] = np.nan, ""
    frame.to_csv("table.csv", index=False)
    overrides = (*TABLE, "data.target=[price,grade]", "epochs=8")
    whole = trained(*overrides)
    assert whole.summary()["test"]["price/r2"] > 0.9 and whole.summary()["test"]["grade/auc"] > 0.95
    with stopped_after(20):
        trained(*overrides, "output=run")
    original = Path("table.csv").read_text("utf-8")
    Path("table.csv").write_text(original.replace("Oslo", "Lima", 3), "utf-8")
    with pytest.raises(UsageError, match="data has changed"):
        resumed("run")
    Path("moved.csv").write_text(original, "utf-8")
    assert_same_run(resumed("run", "data.path=moved.csv"), whole)


def test_himmelblau_is_fitted_and_drawn():
    run = trained("experiment=himmelblau", "epochs=12", "figures=true")
    assert sum(run.summary()["examples"].values()) == 121 * 121
    assert [tuple(w.shape) for w in run.checkpoint("best")["model"].values()] == [(10, 2), (10,), (1, 10), (1,)]
    assert [path.name for path in run.path.glob("surface*")] == ["surface_10.png"]


def test_short_codes_keep_their_case_and_words_among_prices_are_gaps():
    write_table(grade=["AA", "Aa", "aa"] * 40, price=["on request" if n % 5 == 0 else n * 7 for n in range(120)])
    price, grade = loaded(*TABLE, "data.target=[price,grade]").schema.targets
    assert (price.kind, grade.classes) == ("number", ["AA", "Aa", "aa"])


def test_an_earlier_runs_input_cannot_be_the_new_target():
    write_table()
    trained(*TABLE, "data.target=price", "epochs=1")
    with pytest.raises(UsageError, match="'grade' is an input"):
        trained(*TABLE, "data.target=grade", "model.start_from=latest")
