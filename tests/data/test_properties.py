"""Seeded properties of reading and splitting, and fuzzing of our own parsers."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from trainer.data.dataset import make_dataset
from trainer.data.reading import Reading
from trainer.data.splits import split_rows
from trainer.data.tabular.source import TableFile
from trainer.data.text.conll import Conll
from trainer.errors import UsageError
from trainer.schema import Columns
from trainer.values import ParseOptions, Splitting

# With --hypothesis-profile=fuzz they search far longer, and at random.
quick = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
WORDS = ["Oslo", "台北", "a,b", "a;b", 'say "hi"', "two\nlines", "tab\there", "=1+1", "NA"]
NUMBERS = {
    ".": [repr, "{:,.2f}".format, "${:.2f}".format, "{:.2f} kg".format, "{:.6e}".format],
    ",": [lambda x: f"{x:.2f}".replace(".", ","), lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,"))],
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d", "%Y年%m月%d日", "%Y. %m. %d.", "%Y-%m-%dT00:00:00Z"]
CELLS = st.text('0123456789.,-+/:eEkM%$€()" QWJan年월١²\t', max_size=12) | st.text(max_size=6)


def read(source, reading=None):
    reading = reading or Reading("train", ParseOptions.of(vars(source)))
    return source.read_all(reading), reading


@st.composite
def spelled_tables(draw):
    """A table of 30 rows, and the name of a file that holds it in some spelling."""
    random = np.random.RandomState(draw(st.integers(0, 1000)))
    days = pd.Timestamp("2001-01-25") + pd.to_timedelta(np.append(0, random.randint(3000, size=29)), "D")
    words = random.choice(draw(st.lists(st.sampled_from(WORDS), min_size=2, max_size=4, unique=True)), 30)
    frame = pd.DataFrame({"x": (random.randn(30) * 3000).round(2), "kind": words, "day": days, "y": random.rand(30)})
    number = draw(st.sampled_from(NUMBERS[draw(st.sampled_from(".,"))]))
    cells = frame.assign(x=frame.x.map(number), day=days.strftime(draw(st.sampled_from(DATES))))
    name = draw(st.sampled_from(["t.csv", "t.csv", "t.csv", "t.jsonl", "t.parquet", "t.xlsx"]))
    if name == "t.csv":
        options = {"sep": ",;\t|", "encoding": ["utf-8", "utf-8-sig", "utf-16"], "lineterminator": ["\n", "\r\n"]}
        options["quoting"] = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]
        cells.to_csv(name, index=False, **{key: draw(st.sampled_from(list(values))) for key, values in options.items()})
    elif name == "t.jsonl":
        cells.to_json(name, orient="records", lines=True, force_ascii=draw(st.booleans()))
    elif name == "t.xlsx":
        cells.replace("=1+1", "'=1+1").to_excel(name, index=False)
        frame = frame.replace("=1+1", "'=1+1")
    else:
        cells.to_parquet(name)
    return frame, name


@quick
@given(spelled_tables())
def test_a_table_in_any_spelling_reads_back_equal(table):
    frame, name = table
    whole, _ = read(TableFile(path=name, target="y"))
    cells = whole.inputs["rows"]
    np.testing.assert_allclose(cells["x"], frame.x, rtol=1e-6)
    np.testing.assert_allclose(whole.targets["y"], frame.y, rtol=1e-6)
    assert cells["kind"].tolist() == frame.kind.tolist()
    assert cells["day"].tolist() == (frame.day - pd.Timestamp(0)).dt.days.tolist()


FAULTS = ['7,"open,a', "7,x,a,extra", "7,x,", "Total,,", '7,"x,y,z', '7,5" nail,b', "oops", "7,x,NA"]


@quick
@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from(FAULTS)), max_size=6))
def test_each_row_is_used_or_named(faults):
    lines = [f"{n * 37 % 101}.5,{'xyz'[n % 3]},{'ab'[n % 2]}" for n in range(100)]
    for place, line in faults:
        lines.insert(place, line)
    Path("t.csv").write_text("\n".join(["size,kind,y", *lines]), "utf-8")
    source = TableFile(path="t.csv", target="y")
    data = make_dataset(source, *read(source), Splitting())
    named = sum(int(count) for note in data.reading.notes for count in re.findall(r"^Left out \(.*\): (\d+)", note))
    assert sum(data.sizes.values()) + named == len(lines) and named <= len(faults)


@quick
@given(st.integers(0, 10_000), st.integers(8, 60), st.sampled_from([None, 3]), st.booleans(), st.booleans())
def test_no_group_and_no_copy_crosses_splits(seed, count, folds, grouped, drawn_alone):
    random = np.random.RandomState(seed)
    groups, copies, labels = random.randint(count, size=300).astype(str), np.arange(300), random.randint(3, size=300)
    copies[random.randint(300, size=3 if grouped else 200)] = random.randint(300, size=3 if grouped else 200)
    whole = Columns({"x": copies}, groups=groups.astype(object) if grouped else None)
    rows = split_rows(whole, labels, copies, Splitting(folds=folds), Reading("train"), drawn_alone)
    assert sorted(np.concatenate(rows)) == list(range(300)) and all(map(len, rows))
    for keys in [groups, copies] if grouped else [copies]:
        assert sum(len(set(keys[some])) for some in rows) == len(set(keys))


@quick
@given(st.lists(st.lists(CELLS, max_size=4).map(",".join), max_size=8).map("\n".join))
def test_any_text_gives_a_table_or_a_clear_error(text):
    Path("t.csv").write_text(f"x,y\n{text}", "utf-8")
    try:
        assert len(read(TableFile(path="t.csv", target="y"))[0])
    except UsageError as error:
        assert str(error)


CONLL_LINES = st.lists(st.sampled_from(["1", "1-2", "2.1", "a", "B-x", "O", "_", "#", "", " ", '"', "天"]), max_size=11)
CONLLU = "1\ta\ta\tX" + "\t_" * 6


@quick
@given(st.lists(CONLL_LINES.map("\t".join) | CONLL_LINES.map(" ".join) | st.sampled_from([CONLLU, ""]), max_size=9))
@example(["1\t1", "", CONLLU])
def test_any_lines_give_tagged_sentences_or_a_clear_error(lines):
    Path("t.conll").write_text("\n".join(lines), "utf-8")
    try:
        whole, _ = read(Conll(path="t.conll"))
    except UsageError as error:
        assert "t.conll" in str(error)
    else:
        assert [len(tags) for tags in whole.targets["tag"]] == [len(words) for words in whole.inputs["tokens"]]
        assert all(tag for tags in whole.targets["tag"] for tag in tags)
