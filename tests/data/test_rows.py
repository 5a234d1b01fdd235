"""Every row of a file is used, or named with a reason."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import loaded, write_photos, write_table

from trainer.errors import UsageError


def table(path="table.csv", target="price", *more):
    return loaded("data=table", f"data.path={path}", f"data.target={target}", *more)


def used(data):
    return sum(data.sizes.values())


def notes(data):
    return "\n".join(data.reading.notes)


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("rows", [(5, 6), (10, 90)])
def test_two_stray_quotes_swallow_no_rows(separator, rows):
    lines = write_table(note="ok").to_csv(index=False, sep=separator).splitlines()
    lines[rows[0]], lines[rows[1]] = lines[rows[0]].replace("ok", '"big'), lines[rows[1]].replace("ok", '12"')
    Path("stray.csv").write_text("\n".join(lines), "utf-8")
    assert used(table("stray.csv")) == 120


def test_a_cell_of_several_lines_stays_one_even_where_each_has_a_rows_commas():
    texts = [f"Dear Bob {n}, hi\nthanks, yes\nbye, Ann" if n % 9 == 0 else f"fine {n}" for n in range(90)]
    pd.DataFrame({"text": texts, "label": ["a", "b"] * 45}).to_csv("mail.csv", index=False)
    data = loaded("data=text", "data.path=mail.csv")
    assert used(data) == 90 and data.schema.targets[0].classes == ["a", "b"]


def test_a_quoted_cell_is_read_alike_with_or_without_a_stray_quote_elsewhere():
    Path("boxes.tsv").write_text("shape\tn\tprice\n" + '"tall"\t1\t9.5\n"flat\t2\t1.5\n' * 30, "utf-8")
    assert sorted(table("boxes.tsv").schema.input.columns[0].categories) == ['"flat', "tall"]


@pytest.mark.parametrize("seed", range(6))
def test_no_ordinary_row_is_taken_for_a_total(seed):
    draw = np.random.RandomState(seed)
    counts, signed, skewed = draw.poisson(0.5, 2000), draw.randint(-3, 4, 2000), draw.lognormal(0, 2, 2000).round(1)
    frame = pd.DataFrame(
        {"counts": counts, "signed": signed, "price": skewed, "town": draw.choice(["a", "b", ""], 2000)}
    )
    frame.to_csv("table.csv", index=False)
    assert used(table()) == 2000


def test_a_file_without_a_header_loses_no_row():
    write_table().to_csv("bare.csv", index=False, header=False)
    assert used(table("bare.csv", "column 3")) == 120
    with pytest.raises(UsageError, match="no header"):
        table("bare.csv", "large")
    Path("bare.tsv").write_text("".join(f"text number {n}\t{'good' if n % 2 else 'bad'}\n" for n in range(50)), "utf-8")
    assert used(loaded("data=text", "data.path=bare.tsv")) == 50


@pytest.mark.parametrize("names", [["0", "1", "2"], ["2019", "2020", "2021"], ["town", "1990", "2000"]])
def test_numbers_may_be_names(names):
    frame = write_table()[["town" if names[0] == "town" else "size", "size", "price"]].set_axis(names, axis=1)
    frame.to_csv("years.csv", index=False)
    assert used(table("years.csv", names[-1])) == 120


def test_a_faulty_row_is_named_and_costs_no_other():
    Path("long.csv").write_text(
        write_table().to_csv(index=False, lineterminator="\n") + "1,Oslo,2,small,extra\n3,Lima,,small\n", "utf-8"
    )
    data = table("long.csv")
    assert used(data) == 120 and re.search(r"more cells.*row 122\.\n.*no target.*row 123\.", notes(data))


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.txt", "rows.json"])
def test_json_gives_the_same_table(name):
    rows = write_table().to_dict("records")
    lines = "\n".join(map(json.dumps, rows)) + '\n\n{"size": 1, "to\n'
    Path(name).write_text(json.dumps(rows, indent=1) if name.endswith(".json") else lines, "utf-8")
    data = table(name)
    assert data.fingerprint == table().fingerprint
    assert name.endswith(".json") or "(not a whole JSON object): 1. See row 122" in notes(data)


def test_conllu_gives_words_and_parts_of_speech():
    rows = [("1-2", "del", "_"), ("1", "de", "ADP"), ("2", "el", "DET"), ("2.1", "x", "X"), ("3", "San {}", "PROPN")]
    sentence = "# text = del San\n" + "".join(f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n" for n, word, tag in rows)
    Path("es.txt").write_text("\n".join(sentence.format(n) for n in range(20)), "utf-8")
    data = loaded("data=tagged", "data.path=es.txt")
    assert data.schema.targets[0].classes == ["ADP", "DET", "PROPN"] and used(data) == 20
    assert data.test.columns.names[0][:2] == ["de", "el"] and data.test.columns.names[0][2].startswith("San ")


def test_a_missing_photo_is_named_and_no_namesake_takes_its_place():
    write_photos(classes=("cats", "dogs"))
    files = [path.rename(path.with_name(path.name[4:])) for path in sorted(Path("photos").glob("*/*"))]
    Path("photos.csv").write_text("file,label\n" + "".join(f"{path},{path.parent.name}\n" for path in files), "utf-8")
    Path("photos/cats/1.png").unlink()
    data = loaded("data=folder", "data.path=photos.csv")
    assert used(data) == 23 and re.search(r"no such image\): 1.*cats.1\.png", notes(data))


def test_ids_that_two_folders_share_come_from_the_tables_own_or_are_refused():
    write_photos("all", ("x",), 20)
    for folder in ("train", "test"):
        write_photos(f"{folder}/..", (folder,), 20)
        for number in range(20):
            Path(folder, f"{folder}{number}.png").rename(Path(folder, f"{number:03}.png"))
    labels = "id,label\n" + "".join(f"{number:03},{'ab'[number % 2]}\n" for number in range(20))
    Path("train.csv").write_text(labels, "utf-8")
    data = loaded("data=folder", "data.path=train.csv")
    assert used(data) == 20 and {path.parent.name for path in data.train.columns.places} == {"train"}
    Path("labels.csv").write_text(labels, "utf-8")
    with pytest.raises(UsageError, match=r"could be .*test.000\.png or .*train.000\.png"):
        loaded("data=folder", "data.path=labels.csv")


def test_heic_photos_are_read():
    write_photos()
    Path("photos/red/phone.HEIC").write_bytes(Path(__file__).with_name("red.heic").read_bytes())
    data = loaded("data=folder", "data.path=photos")
    assert used(data) == 37 and not data.reading.notes


def test_a_fence_is_no_class_and_a_column_called_label_is_the_target():
    rows = [f"{'ab'[n % 2]},review number {n},seen" for n in range(40)]
    Path("t.csv").write_text("\n".join(["```csv", "label,review,remarks", *rows, "```"]), "utf-8")
    data = loaded("data=text", "data.path=t.csv")
    assert data.schema.targets[0].classes == ["a", "b"] and sum(data.sizes.values()) == 40


def test_a_second_header_in_another_order_is_refused():
    frame = write_table()
    Path("t.csv").write_text(frame.to_csv(index=False) + frame.iloc[:, ::-1].to_csv(index=False), newline="")
    with pytest.raises(UsageError, match="row 122, is a second header"):
        loaded("data=table", "data.path=t.csv", "data.target=price")
