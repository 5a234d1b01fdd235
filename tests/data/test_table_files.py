"""One table, saved in the ways that people and spreadsheets save it."""

import csv
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import loaded, write_table
from tables import read_new_table, read_training_table, use_small_batches

from trainer.data.io.table import read_entire_table, read_table
from trainer.data.reading import Reading
from trainer.errors import UsageError


def table(path="table.csv", target="price", *more):
    return loaded("data=table", f"data.path={path}", f"data.target={target}", *more)


def assert_same(first, second):
    assert (first.schema, first.fingerprint) == (second.schema, second.fingerprint)


SAVERS = {
    "semicolons.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "tabs.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "bom.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "unicode.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "quoted.CSV": lambda frame, path: frame.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "with an index (1).csv": lambda frame, path: frame.to_csv(path),
    "thousands.csv": lambda frame, path: frame.to_csv(path, index=False, float_format="${:,.2f}".format),
    "offset.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=3, startcol=2),
    "columns.parquet": lambda frame, path: frame.to_parquet(path),
}
EDITS = {
    "title": lambda text: "House prices\nExported,2024\n\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n", 5).replace("\n", "\n,,,\n", 1) + "\n  \n",
    "spaces": lambda text: text.replace(",", " , "),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "total": lambda text: text + "Total,,99999999,\n",
    "two files joined": lambda text: text.replace("\n", "\nsize,town,price,grade\n", 2),
    "typed carelessly": lambda text: text.replace("Oslo", "ＯＳＬＯ.", 2).replace("Lima", "lima", 2),
    "old Mac": lambda text: text.replace("\n", "\r"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_saved_another_way(name):
    SAVERS[name](write_table(), name)
    assert_same(table(name), table())


@pytest.mark.parametrize("edit", EDITS)
def test_edited_by_hand(edit):
    write_table()
    Path("edited.csv").write_bytes(EDITS[edit](Path("table.csv").read_text("utf-8")).encode())
    assert_same(table("edited.csv"), table())


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("big5", "面積 城市 價格 等級 台北市 高雄市 新竹縣"),
        ("gbk", "面积 城市 价格 等级 北京市 广州市 深圳市"),
        ("gbk", "面积 城市 价格 等级 a b c"),
        ("big5", "日期 溫度 濕度 類別 a b c"),
        ("cp949", "면적 도시 가격 등급 서울특별시 부산 대구"),
        ("cp932", "面積 都市 価格 等級 東京都 さいたま市 大阪"),
        ("cp1252", "größe stadt preis güte München Zürich Köln"),
    ],
)
def test_local_encodings(encoding, words):
    *header, a, b, c = words.split()
    frame = write_table().replace({"Oslo": a, "Lima": b, "Pune": c}).set_axis(header, axis=1)
    frame.to_csv("資料 (1).csv", index=False)
    frame.to_csv("local.csv", index=False, encoding=encoding)
    assert_same(table("local.csv", header[2]), table("資料 (1).csv", header[2]))
    assert_same(table("local.csv", header[2], f"data.encoding={encoding}"), table("資料 (1).csv", header[2]))


def test_valid_utf8_is_never_taken_for_another_encoding():
    frame = write_table(size=-np.arange(120) / 8)
    Path("minus.csv").write_text(frame.to_csv(index=False).replace("-", "−"), "utf-8")
    assert_same(table("minus.csv"), table())


def test_a_stray_quote_in_a_tsv_loses_no_rows():
    frame = write_table().replace({"Oslo": '"Oslo', "Lima": '5" Lima'})
    frame.to_csv("stray.tsv", index=False, sep="\t", quoting=csv.QUOTE_NONE)
    data = table("stray.tsv")
    assert len(data.train) + len(data.val) + len(data.test) == 120
    assert set(data.schema.input.columns[1].categories) == {'"Oslo', '5" Lima', "Pune"}


def test_the_sheet_with_the_target_is_found():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["notes"] * 30}).to_excel(book, sheet_name="Read me")
        write_table().to_excel(book, sheet_name="資料", index=False)
    assert_same(table("book.xlsx"), table())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "is empty"),
        ("size,price\n", "no rows"),
        ("1,2\n3,4\n5,6\n", "no header"),
        ("size,prize\n1,2\n", "Did you mean 'prize'"),
        ("size,price\n1,2\n3,4,5\n6,7\n8,9\n", "row 3"),
        ('size,price\n1,2\n"3,4,5\n5,6\n', "row 3: a quote"),
        ("size;price\n1;250.000\n2;950\n", "data.decimal=comma"),
        ("size;price\n1;1,234\n2;2,345\n", "data.decimal=comma"),
        (",".join(f"c{n}" for n in range(6000)) + "\n" + "1," * 5999 + "1\n", "limit is 5,000"),
        ("size,price\n1,2.5\n", "too few"),
    ],
    ids=range(10),
)
def test_a_faulty_file_is_refused_with_the_cause(content, expected):
    Path("bad.csv").write_text(content, "utf-8")
    with pytest.raises(UsageError, match=re.escape(expected)):
        table("bad.csv")


@pytest.mark.parametrize(
    "name", ["table.csv.gz", "table.csv.bz2", "table.tsv.xz", "table.csv.zip", "table.jsonl.gz", "table.feather"]
)
def test_compressed_files(name):
    frame = write_table()
    if "feather" in name:
        frame.to_feather(name)
    elif "jsonl" in name:
        frame.to_json(name, orient="records", lines=True)
    else:
        frame.to_csv(name, index=False, sep="\t" if "tsv" in name else ",")
    assert_same(table(name), table())


def test_a_damaged_archive_and_one_with_several_files_are_refused():
    write_table().to_csv("table.csv.gz", index=False)
    Path("cut.csv.gz").write_bytes(Path("table.csv.gz").read_bytes()[:-200])
    with pytest.raises(UsageError, match=r"Can't decompress .*cut\.csv\.gz"):
        table("cut.csv.gz")
    with zipfile.ZipFile("two.zip", "w") as archive:
        for name in ("train.csv", "test.csv", "__MACOSX/._train.csv"):
            archive.write("table.csv", name)
    with pytest.raises(UsageError, match=r"holds 2 files \(train\.csv, test\.csv\)"):
        table("two.zip")


def test_an_excel_97_workbook():
    rows = read_training_table(Path(__file__).with_name("parts.xls"), "weight")
    np.testing.assert_array_equal(2 * rows.inputs["length"] + 0.5 * rows.inputs["width"], rows.targets["weight"])
    assert len(rows.rows) == 60


@pytest.mark.parametrize("is_aligned", [False, True])
def test_columns_separated_by_spaces(is_aligned):
    frame = write_table()
    Path("table.data").write_text(frame.to_string(index=False) if is_aligned else frame.to_csv(index=False, sep=" "))
    assert_same(table("table.data"), table())


def test_repeated_names_are_numbered_in_training_and_in_prediction():
    values = np.random.default_rng(0).random((50, 5)).round(2)
    pd.DataFrame(values, columns=["fever", "cases", "fever", "cases", "cases"]).to_csv("days.csv", index=False)
    training = read_training_table("days.csv", "cases.2")
    assert list(training.inputs) == ["fever", "cases", "fever.1", "cases.1"]
    assert read_new_table(training, "fever,cases,fever,cases\n1,2,3,4\n").inputs["cases.1"].tolist() == [4]


@pytest.mark.parametrize("wavelengths", [np.arange(400, 520, 2), np.geomspace(400, 520, 60).round(1)])
def test_a_header_of_numbers(wavelengths):
    spectra = pd.DataFrame(np.random.default_rng(0).random((50, 60)).round(4), columns=wavelengths)
    training = read_training_table(spectra.assign(y=["ripe", "unripe"] * 25))
    assert len(training.rows) == 50 and len(read_new_table(training, spectra[:5].to_csv(index=False)).rows) == 5


def test_a_header_of_years_with_one_missing_and_a_first_row_of_running_sums():
    counts = np.random.default_rng(0).integers(1, 50, (50, 10))
    assert len(read_training_table(pd.DataFrame(counts, columns=[1980, *range(1982, 1991)]), "1990").rows) == 50
    pd.DataFrame(counts.cumsum(1)).to_csv("sums.csv", index=False, header=False)
    assert len(next(read_table("sums.csv", Reading("score")))) == 50


def test_a_hidden_sheet_is_read_only_by_name():
    with pd.ExcelWriter("book.xlsx") as book:
        write_table(rows=50).to_excel(book, sheet_name="Draft", index=False)
        write_table().to_excel(book, sheet_name="Final", index=False)
        book.book["Draft"].sheet_state = "hidden"
        book.book.active = 1
    assert len(read_training_table("book.xlsx", "price").rows) == 120
    assert len(read_training_table("book.xlsx", "price", sheet="Draft").rows) == 50


def test_a_formula_without_a_saved_result_is_named():
    write_table(double=[f"=2*A{row}" for row in range(2, 122)]).to_excel("book.xlsx", index=False)
    with pytest.raises(UsageError, match="cell E2, is a formula with no saved result"):
        table("book.xlsx")
    write_table(remark=[None, "old"] * 60).to_excel("book.xlsx", index=False)
    assert_same(table("book.xlsx"), table())


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [("cp1250", ["zkažený", "čerstvý"]), ("cp1253", ["κακό", "καλό"]), ("cp1254", ["kırık", "sağlam"])],
)
def test_a_file_with_two_words_in_a_legacy_encoding(encoding, classes):
    write_table(grade=classes * 60).to_csv("local.csv", index=False, encoding=encoding)
    assert sorted(set(read_training_table("local.csv", "grade").targets["grade"])) == classes


@pytest.mark.parametrize(("encoding", "classes"), [("gbk", ["好", "坏"]), ("euc_jp", ["良い", "悪い"])])
def test_a_guessed_encoding_is_shown_and_a_declared_one_holds_in_prediction(encoding, classes):
    write_table(town=classes * 60).to_csv("local.csv", index=False, encoding=encoding)
    guessed = read_training_table("local.csv", "price")
    assert guessed.inputs["town"][0] in guessed.notes and "data.encoding" in guessed.notes
    declared = read_training_table("local.csv", "price", encoding=encoding)
    assert read_new_table(declared, "local.csv").inputs["town"][:2].tolist() == classes


def test_a_stray_quote_and_a_multiline_cell_are_told_apart_in_any_batch(monkeypatch):
    notes = ["two\nlines, here" if index % 7 == 0 else "ok" for index in range(600)]
    text = write_table(rows=600, note=notes).to_csv(index=False).replace("ok", "first", 500)
    Path("table.csv").write_text(text.replace("ok", '"big', 1).replace("ok", '12"', 1), "utf-8")
    use_small_batches(monkeypatch)
    values = read_training_table("table.csv", "price").inputs["note"].tolist()
    assert len(values) == 600 and values.count(notes[0]) == notes.count(notes[0]) and {'"big', '12"'} < set(values)


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "template", ["Nice item {}\nThanks, Bob", "one {}\ntwo; foo\nthree; bar", "好 {}" + "\n对,是" * 20]
)
def test_multiline_cells_in_every_row_invent_no_rows(template, order, delimiter):
    frame = pd.DataFrame({"label": ["pos", "neg"] * 50, "text": [template.format(index) for index in range(100)]})
    frame.iloc[:, ::order].to_csv("texts.csv", index=False, sep=delimiter)
    cells = read_entire_table("texts.csv", Reading("score"), ["label"])
    assert cells["text"].to_objects().tolist() == frame["text"].tolist()


def test_a_target_that_is_a_year_names_the_header():
    frame = pd.DataFrame(np.random.default_rng(0).integers(100, 9000, (30, 2)), columns=["2019", "2020"])
    frame.insert(0, "省份", [f"省{index}号" for index in range(30)])
    assert len(read_training_table(frame, "2020").rows) == 30


@pytest.mark.parametrize("header", ["온도,습도,전력", "면적,층,가격", "키,몸무게"])
def test_the_target_decides_the_encoding_of_a_short_header(header):
    names = header.split(",")
    pd.DataFrame(np.random.default_rng(0).random((30, len(names))), columns=names).to_csv(
        "t.csv", index=False, encoding="cp949"
    )
    assert list(read_training_table("t.csv", names[-1]).inputs) == names[:-1]


def test_the_headers_of_numpy_and_r():
    values = np.random.default_rng(0).random((30, 3)).round(4)
    np.savetxt("numpy.txt", values, header="a b y")
    rows = [f'"{index}" {" ".join(map(str, row))}' for index, row in enumerate(values, 1)]
    Path("r.txt").write_text("\n".join(['"a" "b" "y"', *rows]))
    for path in ("numpy.txt", "r.txt"):
        training = read_training_table(path)
        np.testing.assert_array_equal(np.stack([*training.inputs.values(), training.targets["y"]], 1), values)
