"""A total is rare and adds up. No other row is dropped."""

import numpy as np
import pandas as pd
import pytest
from support import write_table
from tables import read_new_table, read_training_table, use_small_batches


def build_total(rows, label, statistic="sum"):
    return pd.DataFrame([rows[["size", "price"]].agg(statistic).round(2).to_dict() | {"town": label}])


@pytest.mark.parametrize("label", ["Total", "合计", "", "Yhteensä"])
@pytest.mark.parametrize("position", ["top", "blocks", "end"])
def test_totals_are_dropped_wherever_they_are(label, position):
    frame = write_table()
    blocks = [frame[start : start + 30] for start in range(0, 120, 30)]
    parts = {
        "top": [build_total(frame, label), frame],
        "blocks": [
            *(part for block in blocks for part in (block, build_total(block, label))),
            build_total(frame, label),
        ],
        "end": [frame, build_total(frame, label), build_total(frame, "Average" if label == "Total" else "Ø", "mean")],
    }
    table = read_training_table(pd.concat(parts[position])[list(frame)], "price")
    assert table.targets["price"].tolist() == frame["price"].tolist()
    assert table.dropped_rows == {"top": [2], "blocks": [32, 63, 94, 125, 126], "end": [122, 123]}[position]


@pytest.mark.parametrize("label", ["Total", None])
@pytest.mark.parametrize("index", [0, 11_000, 24_000])
def test_a_total_is_found_anywhere_in_a_long_file(label, index):
    frame = pd.DataFrame(np.random.RandomState(0).rand(24_000, 3).round(3), columns=["a", "b", "y"])
    total = frame[: index or None].sum().to_frame().T
    frame = pd.concat([frame[:index], total, frame[index:]], ignore_index=True)
    if label:
        frame.insert(2, "item", np.where(frame.index == index, label, "chair"))
    assert read_training_table(frame).dropped_rows == [index + 2]


def test_the_statistics_below_each_block_of_a_grade_sheet_are_dropped():
    rows = []
    for block, marks in enumerate(np.random.RandomState(0).randint(50, 100, (3, 50, 3))):
        rows += [[f"李{chr(0x4E00 + 50 * block + index)}", *row] for index, row in enumerate(marks)]
        rows += [["平均分", *marks.mean(0).round(1)], ["最高分", *marks.max(0)], ["及格率", *(marks >= 60).mean(0)]]
    assert len(read_training_table(pd.DataFrame(rows, columns=["学生", "语文", "数学", "y"])).rows) == 150


@pytest.mark.parametrize("label", ["平均分：", "班级平均分", "平 均", "均值", "반평균", "Class average"])
def test_an_average_is_dropped_under_any_usual_label(label):
    marks = np.random.RandomState(0).randint(50, 100, (40, 3))
    rows = [[f"李{chr(0x4E00 + index)}", *row] for index, row in enumerate(marks)] + [[label, *marks.mean(0).round(1)]]
    assert read_training_table(pd.DataFrame(rows, columns=["学生", "语文", "数学", "y"])).dropped_rows == [42]


def test_subtotals_above_their_groups_are_dropped():
    sales = np.random.RandomState(0).randint(10, 900, (5, 30, 3))
    rows = [["전국", "계", *sales.sum((0, 1))]]
    for city, block in zip("가나다라마", sales, strict=True):
        rows += [[city, "소  계", *block.sum(0)], *([city, f"{index}호점", *row] for index, row in enumerate(block))]
    assert len(read_training_table(pd.DataFrame(rows, columns=["시도", "구분", "면적", "직원", "y"])).rows) == 150


@pytest.mark.parametrize("fraction", [0.005, 0.05, 0.3])
@pytest.mark.parametrize("word", ["Average", "Max", "Total", "Total Care"])
def test_a_category_that_reads_like_a_total_drops_no_row(word, fraction):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.integers(-3, 4, (600, 3)), columns=["a", "b", "c"])
    frame.insert(0, "quality", np.where(generator.random(600) < fraction, word, generator.choice(["1", "2"], 600)))
    assert read_training_table(frame.assign(y=generator.normal(size=600).round(2))).dropped_rows == []


def test_a_row_whose_id_adds_up_is_no_total():
    frame = pd.DataFrame({"id": range(1, 61), "remark": ["fine", "good", "total mess", *["fair"] * 57]})
    table = read_training_table(frame.assign(y=["a", "b"] * 30))
    assert table.dropped_rows == [] and len(read_new_table(table, frame[:3].to_csv(index=False)).rows) == 3


def test_a_growing_sequence_has_no_totals():
    powers = 2.0 ** np.arange(40)
    assert read_training_table({"a": powers, "b": 3 * powers, "y": powers / 7}).dropped_rows == []


def test_prediction_drops_only_a_labelled_total_that_adds_up():
    table = read_training_table(write_table(town=["Poor", "Average", "Good"] * 40), "price", ignore="grade")
    rows = "town,size\nPoor,60\nGood,80\nPoor,70\n"
    assert len(read_new_table(table, f"{rows}Average,70\n").rows) == 4
    assert len(read_new_table(table, f"{rows}Total,95\n").rows) == 4
    assert len(read_new_table(table, f"{rows},210\n").rows) == 4
    new = read_new_table(table, f"{rows}Total,210\n")
    assert len(new.rows) == 3 and "row 5" in new.notes[0]


def test_a_total_below_several_batches_is_dropped_in_prediction(monkeypatch):
    table = read_training_table(write_table(), "price", ignore="grade")
    use_small_batches(monkeypatch)
    assert len(read_new_table(table, "town,size\n" + "Oslo,50\n" * 3000 + "Total,150000\n").rows) == 3000
