import shlex
from pathlib import Path

import pandas as pd
import pytest
from kinds import write_series
from rich.cells import cell_len
from support import in_process, with_faulty_model, write_photos, write_table
from texts import write_text

import trainer
from trainer.training.bare_path import expand_path


def guessed(*words):
    return expand_path(words)[0].removeprefix("data=")


@pytest.mark.parametrize("kind", ["text", "tagged", "corpus", "pairs"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_a_text_file_is_told_by_its_content(kind, encoding):
    write_text(kind)
    Path("data.txt").write_text(Path("data.txt").read_text("utf-8"), encoding, newline="\r\n")
    assert guessed("data.txt") == kind


@pytest.mark.parametrize("line", ["床前明月光，疑是地上霜。", "Well, said he, it is late", "\tAn indented line", "one"])
def test_verse_and_prose_are_a_corpus(line):
    Path("book.txt").write_text("\n".join(f"{line}{'!' * (n % 7)}" for n in range(50)), "utf-8")
    assert guessed("book.txt") == "corpus"


def test_tables_series_and_folders():
    write_table(), write_series("sales.csv"), write_photos()
    write_table("dated.csv", sold=pd.date_range("2020-01-01", periods=120))
    write_table().to_excel("table.xlsx", index=False)
    pd.DataFrame({"id": [f"red{n}" for n in range(12)], "kind": "a"}).to_csv("photos/labels.csv", index=False)
    for name in ("good", "bad"):
        Path("texts", name).mkdir(parents=True)
        Path("texts", name, "1.txt").write_text(name, "utf-8")
    expected = {"table.csv": "table", "table.xlsx": "table", "dated.csv": "table", "sales.csv": "series"}
    expected |= {"photos/": "folder", "photos/labels.csv": "folder", "texts": "text"}
    assert {path: guessed(path) for path in expected} == expected
    assert guessed("dated.csv", "data.target=price", "data.horizon=3") == "series"
    assert guessed("sales.csv", "data.target=ads") == "table"  # which has few values
    assert expand_path(["sales.csv", "data=table"]) == ["data.path=sales.csv", "data=table"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("table.csv", "Set data.target. table.csv has: size, town, price, grade"),
        ("tabel.csv", "Did you mean 'table.csv'"),
        ("resnet", "Did you mean model=resnet"),
        ("table.csv table.csv", "Name one file"),
        ("table.csv data.target=prise", "Did you mean 'price'"),
        (".", "name one of its files: table.csv"),
    ],
)
def test_a_mistake_is_named(words, message):
    write_table()
    assert message in in_process("train", *words.split(), status=2).stderr


def test_the_printed_command_gives_the_same_run():
    write_table("房价, 2024.csv")
    done = in_process("train", "房价, 2024.csv", "data.target=price", "epochs=1", "figures=false")
    first, words = trainer.load("latest"), shlex.split(done.stderr.splitlines()[0])[1:]
    assert words[:3] == ["train", "data=table", "data.path=房价, 2024.csv"]
    in_process(*words)
    assert trainer.load("latest").summary["test"] == first.summary["test"]
    assert trainer.train(["房价, 2024.csv", *words[3:]], quiet=True).summary["test"] == first.summary["test"]


@pytest.mark.parametrize("own_model", [False, True])
def test_the_output_fits_80_columns_and_its_commands_work(own_model):
    write_table(
        **{f"a_column_with_a_long_name_{n}": range(n, n + 240, 2) for n in range(3)},
        price=[1e8 + n**3 for n in range(120)],
    )
    own = with_faulty_model() if own_model else ["table.csv", "data.target=[price,grade]", "epochs=2", "figures=false"]
    done = in_process("train", *own, "output=my run")
    lines = (done.stderr + done.stdout).splitlines()
    assert [line for line in lines if cell_len(line) > 80 and not line.startswith("command") and ". " not in line] == []
    commands = [shlex.split(line)[1:] for line in lines if line[10:].startswith("trainer") and "board" not in line]
    assert len(commands) == (2 if own_model else 3)
    for words in commands:
        assert ("--trust" in words) == own_model
        in_process(*words)


def test_a_corpus_or_a_series_is_never_a_fallback():
    frame = write_table()
    frame.drop(columns=["town", "grade"]).to_csv("plots.data", sep=" ", index=False)
    Path("spaced.txt").write_text(frame.to_csv(index=False).replace(",", ", "), "utf-8")
    ratings = {"userId": [1, 2, 3] * 40, "movieId": sorted([*range(40)] * 3), "rating": frame["size"]}
    pd.DataFrame(ratings).to_csv("ratings.csv", index=False)
    assert guessed("plots.data") == guessed("spaced.txt") == guessed("ratings.csv", "data.target=rating") == "table"
    Path("ragged.txt").write_text("\n".join(" ".join(["1.5"] * (2 + index % 5)) for index in range(50)), "utf-8")
    with pytest.raises(trainer.UsageError, match="mostly numbers"):
        guessed("ragged.txt")
    Path("verses.txt").write_text("\n".join(f"{index} And so{' it was' * (index % 4)}" for index in range(50)), "utf-8")
    assert guessed("verses.txt") == "corpus"
