"""A test score is honest by default."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command, loaded, trained, write_photos, write_table

from trainer.errors import UsageError
from trainer.report.terminal import result

TABLE = "data=table", "data.path=table.csv", "data.target=y"
DRAW = np.random.RandomState(0)


def in_each_split(data, values):
    return [set(np.asarray(values)[split.columns.places - 2]) for split in (data.train, data.val, data.test)]


def assert_apart(data, values):
    train, val, test = in_each_split(data, values)
    assert val and test and not (train & val or train & test or val & test)


def visits(name="patient", codes="P{:02}"):
    people = np.arange(40).repeat(6)
    frame = pd.DataFrame({name: [codes.format(n) for n in people], "pulse": DRAW.randn(240).round(3)})
    frame = frame.assign(y=DRAW.choice(["low", "high"], 40)[people], day=np.tile(np.arange(6), 40) * 7 % 6)
    frame.to_csv("table.csv", index=False)
    return frame


def test_copies_of_a_row_stay_in_one_split_and_are_counted():
    frame = pd.DataFrame({"a": DRAW.randn(60), "b": DRAW.randn(60), "y": DRAW.choice(["p", "q"], 60)})
    (frame := pd.concat([frame] * 5).assign(id=np.arange(300) * 3)).to_csv("table.csv", index=False)
    assert_apart(data := loaded(*TABLE), frame.a)
    assert "stay in its split: 240" in data.reading.notes[0]


def test_rows_that_are_equal_by_chance_are_split_as_any_others():
    pd.DataFrame(DRAW.randint(4, size=(1000, 4)), columns=[*"abcy"]).to_csv("table.csv", index=False)
    assert loaded(*TABLE).sizes == {"train": 700, "val": 150, "test": 150}


@pytest.mark.parametrize(("name", "codes"), [("patient", "P{:02}"), ("subject_id", "{}"), ("住院号", "20{}")])
def test_each_person_stays_in_one_split_and_is_no_input(name, codes):
    frame = visits(name, codes)
    assert_apart(data := loaded(*TABLE), frame[name])
    assert name in data.reading.left_out and name in data.reading.details["split"]
    assert name not in [column.name for column in data.schema.input.columns]


def test_grouping_can_be_turned_off_and_a_column_named():
    frame = visits()
    assert loaded(*TABLE, "data.group=null").schema.input.columns[0].name == "patient"
    assert_apart(loaded(*TABLE, "data.group=day"), frame.day)
    folds = [loaded(*TABLE, "data.folds=3", f"data.fold={fold}") for fold in range(3)]
    assert sum(len(in_each_split(data, frame.patient)[1]) for data in folds) == 34


def test_a_category_that_many_rows_share_stays_an_input():
    towns = DRAW.choice([f"town {letter}" for letter in "abcdefghijklmnopqrst"], 400)
    pd.DataFrame({"town": towns, "x": DRAW.randn(400), "y": DRAW.randn(400)}).to_csv("table.csv", index=False)
    assert not loaded(*TABLE).reading.left_out


def test_texts_and_photos_are_grouped_too():
    frame = visits().assign(text=[f"a remark numbered {n}" for n in range(240)])
    frame.to_csv("table.csv", index=False)
    assert_apart(loaded("data=text", "data.path=table.csv", "data.target=y"), frame.patient)
    write_photos(count=20)
    files = sorted(Path("photos").glob("*/*"))
    pd.DataFrame({"file": files, "y": [f.parent.name for f in files], "user_id": np.arange(60) // 3}).to_csv("p.csv")
    data = loaded("data=folder", "data.path=p.csv", "data.target=y")
    users = [
        {files.index(path.relative_to(Path.cwd())) // 3 for path in s.columns.places} for s in (data.train, data.test)
    ]
    assert users[1] and not users[0] & users[1]


def test_split_by_holds_out_the_latest_rows():
    days = pd.Series(pd.date_range("2020-01-01", periods=50).repeat(4)).sample(frac=1, random_state=0).to_numpy()
    write_table(rows=200, sold=days, y=DRAW.randn(200))
    train, val, test = in_each_split(loaded(*TABLE, "data.split_by=sold"), days)
    assert max(train) < min(val) and max(val) < min(test) and len(test) == 8
    with pytest.raises(UsageError, match="dates or numbers"):
        loaded(*TABLE, "data.split_by=town")


@pytest.mark.parametrize(("name", "order"), [("order_number", 1), ("invoiceNo", -1)])
def test_a_counter_with_gaps_is_no_input_in_a_file_sorted_by_class(name, order):
    write_table(**{name: DRAW.randint(1, 9, 120).cumsum()[::order]}, y=["a"] * 60 + ["b"] * 60)
    assert loaded(*TABLE).reading.left_out == {name: "an ID; data.numbers keeps it"}


def test_one_file_is_not_both_validation_and_test():
    write_table(y=DRAW.randn(120))
    write_table("held.csv", 40, y=DRAW.randn(40))
    shutil.copy("held.csv", "copy.csv")
    for test in ("held.csv", "copy.csv"):
        with pytest.raises(UsageError, match="are the same"):
            loaded(*TABLE, "data.val_path=held.csv", f"data.test_path={test}")


@pytest.mark.parametrize("leaks", [True, False])
def test_a_column_that_gives_the_target_away_is_named_beside_the_score(leaks):
    y = DRAW.lognormal(size=300)
    write_table(rows=300, y=y, log_y=np.log(y) + (0 if leaks else DRAW.randn(300) / 2))
    closing = result(trained(*TABLE, "epochs=1").summary()).plain
    assert ("'log_y' alone" in closing and "data.ignore" in closing) == leaks


def test_scores_on_the_training_file_are_not_called_test():
    write_table(y=DRAW.randn(120))
    trained(*TABLE, "epochs=1", "output=run")
    shutil.move("table.csv", "renamed.csv")
    done = command("trainer", "evaluate", "latest", "renamed.csv")
    assert "test" not in done.stdout and "was trained on" in done.stderr and "latest is run" in done.stderr


def test_an_hour_that_rises_row_by_row_is_no_counter():
    write_table(hour=np.arange(120) % 24)
    assert not loaded("data=table", "data.path=table.csv", "data.target=price").reading.left_out


@pytest.mark.parametrize(("codes", "grouped"), [([f"s{n}" for n in range(8)], True), ([*"abcdefgh"], False)])
def test_a_few_subjects_are_people_only_if_they_are_codes(codes, grouped):
    write_table(subject=codes * 15, y=DRAW.randn(120))
    assert ("subject" in loaded(*TABLE).reading.left_out) == grouped


def test_rows_that_many_customers_share_do_not_join_them_all_in_one_split():
    items = DRAW.randint(60, size=900)
    frame = pd.DataFrame({"customer": np.arange(300).repeat(3), "a": items * 1.5, "b": items % 7, "y": items / 3})
    frame.to_csv("table.csv", index=False)
    assert_apart(data := loaded(*TABLE), frame.customer)
    assert data.sizes == {"train": 630, "val": 135, "test": 135}


def test_a_patient_who_is_named_on_their_first_row_alone_stays_in_one_split():
    frame = visits("patient_id")
    frame.assign(patient_id=frame.patient_id.mask(frame.patient_id.duplicated())).to_csv("table.csv", index=False)
    assert_apart(loaded(*TABLE), frame.patient_id)
