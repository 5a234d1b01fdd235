"""Each column's type and values. Every guess is tested on its trigger, and on an innocent column that resembles it."""

import numpy as np
import pandas as pd
import pytest
from tables import read_column, read_new_table, read_training_table, to_days, use_small_batches

from trainer.data.io.raw_column import build_column
from trainer.data.tabular.parsers import DateParser
from trainer.errors import UsageError

AMOUNTS = np.random.default_rng(0).integers(20_000, 50_000, 120)
PERCENTAGES = [f"{value}%" for value in np.geomspace(0.5, 80, 120).round(1)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000", "-3"], [1234.5, 2000, -3]),
        (["1.234,5", "2.000", "0,125"], [1234.5, 2000, 0.125]),
        (["(12)", "12-", "−12", "１２"], [-12, -12, -12, 12]),
        (["12 kg", "3.5kg", "4"], [12, 3.5, 4]),
        (["$1,200.50", "($3)", "-$4"], [1200.5, -3, -4]),
        (["45%", "1e3", "1 234"], [45, 1000, 1234]),
        (["1.2k", "950", "3M", "2万"], [1200, 950, 3e6, 2e4]),
        (["500K", "2M", "10M", "900"], [5e5, 2e6, 1e7, 900]),
        (["300K", "310 K"], [300, 310]),
        (["7807元", "1.7万元", "2亿元"], [7807, 17_000, 2e8]),
        (["10억 3000", "18억2,000만원", "9000만원"], [1.03e9, 1.82e9, 9e7]),
        (["9000", "7200", "1.7w", "156万+"], [9000, 7200, 17_000, 1_560_000]),
        (["60w", "40", "100w"], [60, 40, 100]),
        (["3千克", "4.5千克", "2"], [3, 4.5, 2]),
        (["Rs. 12", "Rs. 1,200", '="204"'], [12, 1200, 204]),
        (["664 sq ft", "1,200 sq ft"], [664, 1200]),
        (["58:10", "40:00"], [3490, 2400]),
        (["1.5", "2", "?", "NA", "#DIV/0!", "inf", ""], [1.5, 2, *[np.nan] * 5]),
        (["1.250", "4.100", "0"], [1.25, 4.1, 0]),
        (["1.25", "850", "4.125"], [1.25, 850, 4.125]),
        (["01", "07", "12"], [1, 7, 12]),
        (["1:58:58", "0:59:01", "59:01"], [7138, 3541, 3541]),
        (["9:30", "9:30 PM", "12:00 AM"], [34_200, 77_400, 0]),
        (["1h 30m", "45 min", "2h", "PT90S", "1 days 00:00:01"], [5400, 2700, 7200, 90, 86_401]),
    ],
)
def test_numbers_and_durations(cells, expected):
    np.testing.assert_array_equal(read_column(cells).inputs["x"][: len(cells)], expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["001", "002", "010"],
        ["06645", *map(str, range(10_000, 10_029))],
        ["1B", "2B", "1K"],
        [f"{number}{suffix}" for number in range(40, 55) for suffix in ("", "B")],
        [f"{number}{suffix}" for number in range(10, 25) for suffix in ("", "A")],
        ["3 kg", "500 g", "2 lb"],
        ["T", "F", "N"],
        ["yes", "no", "maybe"],
    ],
)
def test_codes_are_categories(cells):
    table = read_column(cells)
    assert table.types["x"] == "category" and table.inputs["x"][: len(cells)].tolist() == cells


def test_integers_are_categories_if_they_are_named_or_stored_as_codes():
    codes = np.arange(120) % 30 + 1000
    assert read_column(codes, "store_id").types["store_id"] == "category"
    assert read_column(codes, "stores").types["stores"] == "number"
    frame = pd.DataFrame({"area": codes.astype(str), "rooms": codes, "price": AMOUNTS.astype(str), "y": AMOUNTS / 7})
    frame.to_parquet("typed.parquet")
    expected = {"area": "category", "rooms": "number", "price": "number", "y": "number"}
    assert read_training_table("typed.parquet").types == expected


@pytest.mark.parametrize(
    "name", ["monthly_salary", "lifetime_value", "sales_per_month", "time_on_site", "updated_price", "月收入"]
)
def test_amounts_are_not_dates(name):
    table = read_column(AMOUNTS, name)
    assert table.types[name] == "number"
    assert read_new_table(table, f"{name},other\n85000,0.5\n").inputs[name].tolist() == [85_000]
    assert read_training_table({"x": AMOUNTS / 7, name: AMOUNTS}, name).types[name] == "number"


@pytest.mark.parametrize(
    ("name", "first", "step", "expected"),
    [
        ("order_date", 45_000, 1, "2023-03-15"),
        ("日期", 45_000, 1, "2023-03-15"),
        ("createdAt", 1_105_920_000, 86_400, "2005-01-17"),
        ("timestamp", 1_105_920_000_000, 1000, "2005-01-17"),
        ("month", 200_501, 1, "2005-01-01"),
        ("week", 200_503, 10, "2005-01-17"),
        ("x", 20_050_117, 1, "2005-01-17"),
        ("time", 2_005_011_700, 1, "2005-01-17"),
    ],
)
def test_numbers_are_dates_by_their_digits_or_their_name(name, first, step, expected):
    assert read_column([first + step * index for index in range(4)], name).inputs[name][0] == to_days([expected])[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("Jan-05|01/2005|2005-01|January 2005|2005M01|200501|2005年1月|2005년 1월|2005|FY2005|Jan 2005", "2005-01-01"),
        ("2005 Q2|Q2 2005|2005-Q2|2Q05|2005年第2季度|2005년 2분기|Apr-05|2005 Apr", "2005-04-01"),
        ("2005-W03|2005W3|Week 3, 2005|2005. 1. 17.|2005年1月17日|17 Jan 2005|17/01/2005|1/17/2005", "2005-01-17"),
        ("2005-01-17T23:00:00+09:00|2005-01-17 14:00|2005. 1. 17. 오후 2:00|200501171400", "2005-01-17 14:00"),
        ("Sep-49", "1949-09-01"),
        ("2023-06-01 08:00 GMT+8|2023-06-01 05:30 UTC+05:30|01/Jun/2023:08:00:00 +0800", "2023-06-01"),
        ("2023:06:01 00:00:00|20230601 00:00|2023-06-01 00:00:00 KST|2023年06月01号|23년 6월 1일", "2023-06-01"),
        ("2023년 6월 1일 (목)|2023년 6월 1일 목요일|2023/6/1 星期四|112/06/01|民國112年6月1日", "2023-06-01"),
        ("2023年6月1日 15时30分|2023년 6월 1일 오후 3시 30분|2023/06/01 11:30:00 下午 GMT+8", "2023-06-01 15:30"),
    ],
)
def test_date_spellings(cells, expected):
    days = {cell: DateParser().parse(build_column([cell]))[0] for cell in cells.split("|")}
    assert days == pytest.approx(dict.fromkeys(days, to_days([expected])[0]), abs=1e-6)


@pytest.mark.parametrize(
    "date_format", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y%m%d", "%Y年%m月%d日", "%m/%d/%y"]
)
def test_date_formats(date_format):
    dates = pd.date_range("1970-01-02", periods=120)
    np.testing.assert_array_equal(read_column(dates.strftime(date_format)).inputs["x"], np.arange(1, 121))


@pytest.mark.parametrize("date_format", ["%b-%y", "%m/%d/%y", "%d %b %y"])
@pytest.mark.parametrize("first_year", [1940, 1962, 1995, 2020])
def test_two_digit_years_stay_in_one_century(date_format, first_year):
    dates = pd.date_range(f"{first_year}-01-01", periods=121, freq="MS") + pd.Timedelta(days=20 * ("%d" in date_format))
    table = read_column(dates[:120].strftime(date_format))
    np.testing.assert_array_equal(table.inputs["x"], to_days(dates[:120]))
    assert read_new_table(table, f"x,other\n{dates[120]:{date_format}},0.5\n").inputs["x"] == to_days(dates[120:])


def test_days_without_a_year_and_words_like_months_are_not_dates():
    assert "date" not in read_column(pd.date_range("2020-01-01", periods=60).strftime("%b-%d")).types.values()
    assert read_column(["Marcus 10", "Junior 12", "Decimal 15"]).types["x"] == "category"


def test_an_ambiguous_date_is_refused_unless_its_order_is_set():
    cells = ["01/02/1970", "01/03/1970"]
    with pytest.raises(UsageError, match=r"01/02/1970.*data\.date_order"):
        read_column(cells)
    assert read_column(cells, date_order="dmy").inputs["x"][:2].tolist() == [31, 59]
    assert read_column(cells, date_order="mdy").inputs["x"][:2].tolist() == [1, 2]
    with pytest.raises(UsageError, match="date_order"):
        read_column(["24.01.15", "24.01.16"])
    assert read_column(["24.01.15", "24.01.16"], date_order="ymd").inputs["x"][:2].tolist() == [19737, 19738]


def test_one_ambiguous_date_costs_one_cell():
    cells = [*pd.date_range("2023-01-01", periods=119).strftime("%Y-%m-%d"), "23.06.01"]
    assert np.isnan(read_column(cells).inputs["x"]).tolist() == [False] * 119 + [True]


def test_a_new_files_date_order_is_decided_by_all_of_its_batches(monkeypatch):
    table = read_column(pd.date_range("2020-01-01", periods=120).strftime("%m/%d/%Y"))
    use_small_batches(monkeypatch)
    late_rows = "".join(f"{day}/03/2020,0.5\n" for day in range(13, 20))
    new = read_new_table(table, "x,other\n" + "01/02/2020,0.5\n" * 2000 + late_rows)
    assert new.inputs["x"][[0, -1]].tolist() == to_days(["2020-02-01", "2020-03-19"]).tolist()


def test_thousands_points_are_refused_unless_the_mark_is_set():
    cells = ["850", "1.250", "4.100", "400"]
    with pytest.raises(UsageError, match=r"'1\.250' in column 'x'.*data\.decimal=comma"):
        read_column(cells)
    table = read_column(cells, decimal="comma")
    assert table.inputs["x"][:4].tolist() == [850, 1250, 4100, 400] and table.inputs["other"].max() <= 1
    assert read_new_table(table, "x,other\n1.250,0.5\n").inputs["x"].tolist() == [1250]


def test_the_training_files_decimal_mark_breaks_a_tie():
    pd.DataFrame({"x": np.arange(120) / 80, "y": AMOUNTS / 7}).to_csv("table.csv", index=False, sep=";", decimal=",")
    table = read_training_table("table.csv")
    for text in ('id,x\nA,"1,250"\n', "id,x\nA,1.250\n", "id;x\nA;1,250\n"):
        assert read_new_table(table, text).inputs["x"].tolist() == [1.25]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["0.9", "0.8"], [0.9, 0.8]), (["0.5", "0.3"], [50, 30]), (["50%", "0.5", "50"], [50, 0.5, 50])],
)
def test_numbers_without_a_percent_sign_have_one_reading(cells, expected):
    new = read_new_table(read_column(PERCENTAGES), "x,other\n" + "".join(f"{cell},0.5\n" for cell in cells))
    assert new.inputs["x"].tolist() == pytest.approx(expected)
    assert len(cells) == 3 or "without a percent sign" in new.notes[0]


def test_a_unit_that_training_did_not_have_is_multiplied_out_or_named():
    new = read_new_table(read_column(AMOUNTS * 20), "x,other\n800000,0.5\n80万元,0.5\n80kg,0.5\n")
    np.testing.assert_array_equal(new.inputs["x"], [800_000, 800_000, np.nan])
    assert "'80kg' in 'x'" in new.problems[2]


def test_a_new_file_keeps_the_training_files_months_and_cannot_mix_orders():
    table = read_column([f"2020.{month:02}" for month in range(1, 13)], "month")
    assert read_new_table(table, "month,other\n2020.1,0.5\n").inputs["month"] == to_days(["2020-10-01"])
    table = read_column(pd.date_range("2020-01-01", periods=120).strftime("%m/%d/%Y"))
    with pytest.raises(UsageError, match="date_order"):
        read_new_table(table, "x,other\n13/06/23,0.5\n05/06/23,0.5\n")


def test_currencies_are_never_mixed():
    with pytest.raises(UsageError, match=r"'x' mixes the currencies [$€¥], [$€¥], [$€¥]"):
        read_column(["$1.50", "€2.50", "¥300"])
    new = read_new_table(read_column(["$1.50", "$0.50", "$3"]), "x,other\n$1,0.5\n1,0.5\n€1,0.5\n")
    assert new.inputs["x"][:2].tolist() == [1, 1] and [problem[:4] for problem in new.problems] == ["", "", "'€1'"]


def test_all_spellings_of_a_boolean_are_one():
    text = "x,other\n" + "".join(f"{cell},0.5\n" for cell in ("TRUE", "false", "1", "yes", "0"))
    values = read_new_table(read_column(["TRUE", "FALSE"]), text).inputs["x"]
    assert values.tolist() == ["TRUE", "FALSE", "TRUE", "TRUE", "FALSE"]
    assert read_new_table(read_column([0, 1]), text).inputs["x"].tolist() == [1, 0, 1, 1, 0]
    table = read_training_table({"x": AMOUNTS, "y": ["TRUE", "FALSE", "TRUE", "FALSE", "1", "0"] * 20})
    assert table.targets["y"].tolist() == ["TRUE", "FALSE"] * 60


@pytest.mark.parametrize("sentinel", [-200, -999, 9999])
def test_a_sentinel_is_missing_in_training_and_in_prediction(sentinel):
    cells = [sentinel if index % 8 == 0 else 2 + index / 100 for index in range(120)]
    table = read_column(cells)
    assert np.isnan(table.inputs["x"]).sum() == 15 and f"{sentinel} is far" in table.notes
    new = read_new_table(table, f"x,other\n{sentinel},0.5\n")
    assert np.isnan(new.inputs["x"][0]) and new.problems == [""]
    assert read_column(cells, missing=[]).inputs["x"][0] == sentinel
    assert len(read_training_table({"x": AMOUNTS, "y": cells}).dropped_rows) == 15


@pytest.mark.parametrize("price", [99, 999])
def test_a_real_price_of_nines_is_kept(price):
    prices = [price if index % 8 == 0 else round(price * (0.05 + index / 500), 2) for index in range(120)]
    assert read_training_table({"x": AMOUNTS, "y": prices}).dropped_rows == []
    assert read_column(prices).inputs["x"][0] == price


def test_declared_missing_values_replace_the_guesses():
    table = read_column(["7", "7.0", "unknown", "3", "4", "9999"], missing=[7, "unknown"])
    np.testing.assert_array_equal(table.inputs["x"][:6], [np.nan, np.nan, np.nan, 3, 4, 9999])
    assert table.notes == ""


@pytest.mark.parametrize("path", ["lists.parquet", "lists.jsonl", "lists.csv"])
def test_lists_are_vectors_indicators_or_labels(path):
    vectors = np.random.default_rng(0).normal(size=(120, 3)).round(4)
    tags = [["food", "staff"], ["price"], [], ["food", "it's, ok"]] * 30
    frame = pd.DataFrame({"vector": vectors.tolist(), "tags": tags, "y": tags})
    writers = {"parquet": frame.to_parquet, "csv": lambda name: frame.to_csv(name, index=False)}
    writers.get(path.partition(".")[2], lambda name: frame.to_json(name, orient="records", lines=True))(path)
    table = read_training_table(path)
    np.testing.assert_array_equal(np.stack([table.inputs[f"vector[{index}]"] for index in range(3)], 1), vectors)
    assert table.inputs["tags[food]"][:4].tolist() == [1, 0, 0, 1]
    assert table.source.fit_targets(table.rows, table.rows, table.reading)[0].classes == [
        "food",
        "it's, ok",
        "price",
        "staff",
    ]


def test_a_class_in_brackets_is_not_a_list():
    assert read_training_table({"x": AMOUNTS, "y": ["[red]", "[dark blue]"] * 60}).types["y"] == "class"
    assert read_column(["[0, 10)", "[10, 20)", "[20, 30]"]).types["x"] == "category"


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["1", "2", "3", "4", "5+"], ["1", "2", "3", "4", "5+"]),
        (["001", "010", "100"], ["001", "010", "100"]),
        (["2G", "3G", "4G"], ["2G", "3G", "4G"]),
        (["01", "1.1", "1.10"], ["01", "1.1", "1.10"]),
        (["10", "9", "9.0", "9", "?"], ["9", "10"]),
        (["+", "-"], ["+", "-"]),
        (["yes", "Yes", "no", "yes", "NA"], ["no", "yes"]),
        (["none", "mild", "N/A"], ["mild", "none"]),
        (["EU", "AS", "NA"], ["AS", "EU", "NA"]),
        (["Na", "K", "Ca", "Mg"], ["Ca", "K", "Mg", "Na"]),
        (["AABB", "AaBb", "aabb"], ["AABB", "AaBb", "aabb"]),
    ],
)
def test_classes_are_as_the_file_writes_them(cells, classes):
    table = read_training_table({"x": AMOUNTS, "y": np.resize(cells, 120)})
    assert table.source.fit_targets(table.rows, table.rows, table.reading)[0].classes == classes
    assert "NA" not in cells or "NA" in table.reading.details["target"]


@pytest.mark.parametrize(
    ("name", "is_ordered", "expected"), [("y", False, "class"), ("y", True, "number"), ("class", True, "class")]
)
def test_many_integers_are_classes_by_their_name_or_their_lack_of_order(name, is_ordered, expected):
    generator = np.random.RandomState(0)
    codes = generator.randint(26, size=600)
    centres = np.arange(26)[:, None] * np.ones(3) if is_ordered else 5 * generator.randn(26, 3)
    frame = pd.DataFrame(centres[codes] + generator.randn(600, 3)).add_prefix("x").assign(**{name: codes})
    table = read_training_table(frame, name)
    assert table.types[name] == expected and "data.task=" in table.reading.details["target"]


def test_a_few_prices_are_a_quantity():
    assert read_training_table({"x": AMOUNTS, "y": np.resize(np.arange(1000, 8001, 500), 120)}).types["y"] == "number"


def test_a_value_far_outside_the_training_range_is_named():
    new = read_new_table(read_column(np.arange(120) / 60), "x,other\n2.5,0.5\n999999,0.5\n1e300,0.5\n-50,0.5\n")
    assert ["far outside" in problem for problem in new.problems] == [False, True, True, True]
    new = read_new_table(read_column([1, ""]), "x,other\n1,0.5\n900,0.5\n")
    assert ["'x' is far" in problem for problem in new.problems] == [False, True]
