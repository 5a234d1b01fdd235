"""A cell means the same in every format, in training and in prediction."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import loaded, trained, write_table

import trainer

TABLE = "data=table", "data.path=table.csv"


def model(*overrides):
    return trainer.load(
        trained(*TABLE, "model=linear", "epochs=20", "optimizer.lr=0.1", "batch_size=32", *overrides).path
    )


def predicted(run, text):
    Path("new.csv").write_text(text, "utf-8")
    return run.predict("new.csv")


def write_line(spell=str, **options):
    """`y` is ten times `x`."""
    x = np.random.RandomState(0).randint(1, 2000, 200) / 1000
    pd.DataFrame({"x": [spell(one) for one in x], "y": 10 * x}).to_csv("table.csv", index=False, **options)


@pytest.mark.parametrize("spell", [lambda x: f"{100 * x:.1f}%", str])
def test_a_percentage_is_the_same_in_a_csv_file_and_in_a_workbook(spell):
    write_line(spell)
    run, book = model("data.target=y"), openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["A2"].number_format = "x", 0.3, "0%"
    book.save("new.xlsx")
    assert run.predict("new.xlsx").prediction[0] == predicted(run, "x\n30%").prediction[0] == pytest.approx(3, abs=0.1)


def test_each_cell_of_a_merged_range_has_its_value():
    frame = write_table().sort_values("town", kind="stable")
    frame.to_csv("table.csv", index=False)
    frame.to_excel("merged.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook("merged.xlsx")
    book.active["A1"] = "Houses"
    book.active.merge_cells("A1:D1")
    for _, rows in frame.reset_index().groupby("town"):
        book.active.merge_cells(f"B{rows.index[0] + 3}:B{rows.index[-1] + 3}")
    book.save("merged.xlsx")
    merged = loaded("data=table", "data.path=merged.xlsx", "data.target=price")
    assert merged.fingerprint == loaded(*TABLE, "data.target=price").fingerprint


def test_thousands_are_multiplied_out_in_training_and_in_prediction():
    write_line(lambda x: f"{x}k" if x >= 1 else f"{1000 * x:.0f}")
    assert predicted(model("data.target=y"), "x\n1.2k\n1200").prediction.tolist() == pytest.approx([12, 12], abs=0.1)


def test_a_class_is_found_in_a_file_that_a_spreadsheet_has_saved_again():
    frame = write_table(grade=["001", "002"] * 60)
    run = trainer.load(trained(*TABLE, "data.target=grade", "epochs=1").path)
    frame.astype({"grade": int}).to_csv("again.csv", index=False)
    frame.iloc[::-1].to_csv("reversed.csv", index=False)
    assert run.evaluate("again.csv") == pytest.approx(run.evaluate("reversed.csv"))


def test_common_spellings_of_a_category_stay_apart_and_rare_ones_join_them():
    write_table(town=["AABB", "aabb", "AaBb"] * 39 + ["AABB.", "Aabb", "aabb"])
    assert sorted(loaded(*TABLE, "data.target=price").schema.input.columns[1].categories) == ["AABB", "AaBb", "aabb"]


def test_one_or_two_gaps_teach_nothing():
    write_table(shade=[None, None, *np.linspace(1, 2, 118)], town=["", "", *["a", "b"] * 59])
    field = loaded(*TABLE, "data.target=price").schema.input
    assert not any(column.gaps or "" in column.categories for column in field.columns)


@pytest.mark.parametrize(("stand_in", "more"), [(-200, []), (9999, []), (7, ["data.missing=[7,unknown]"])])
def test_a_stand_in_is_a_gap_in_training_and_in_prediction(stand_in, more):
    write_table(gas=[stand_in if n % 8 == 0 else 2 + n / 100 for n in range(120)])
    run = model("data.target=price", *more)
    assert run._predictor.schema.input.numbers[1].mean == pytest.approx(2.6, abs=0.1)
    rows = predicted(run, f"size,town,grade,gas\n50,Oslo,small,{stand_in}\n50,Oslo,small,")
    assert rows.prediction[0] == rows.prediction[1] and rows.problem[0] == ""
    kept = loaded(*TABLE, "data.target=price", "data.missing=[]").schema.input
    assert not kept.columns[-1].gaps
