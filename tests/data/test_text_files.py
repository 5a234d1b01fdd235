import re
from collections import Counter
from pathlib import Path

import pytest
import torch
from support import loaded, needs_links
from texts import FORMATS, write_text

from trainer.data.batches import BatchPreprocessor, TrainSteps
from trainer.errors import UsageError
from trainer.schema import Schema, Text
from trainer.schema.text import OTHER
from trainer.schema.tokens import learn_pieces, spelled, words
from trainer.values import Augmenting


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("big5", "\r"), ("gbk", "\n")]
)
def test_encodings_line_ends_and_stray_blank_lines_change_nothing(kind, encoding, newline):
    overrides = write_text(kind)
    text = (
        Path("data.txt")
        .read_text("utf-8")
        .replace("天", "今天天氣很好我們一起去公園")
        .replace("機票", "機票的價格是多少")
    )
    Path("data.txt").write_text(text, "utf-8")
    clean = loaded(*overrides)
    if kind != "corpus":
        text = text.replace("\n\n", "\n\n \n\n") if kind == "tagged" else text.replace("\n", "\n\n", 7)
    Path("data.txt").write_bytes(f"\n{text}\n\n".replace("\n", newline).encode(encoding))
    saved = loaded(*overrides)
    assert (saved.schema, saved.fingerprint) == (clean.schema, clean.fingerprint)
    assert Schema.from_json(clean.schema.to_json()) == clean.schema


@pytest.mark.parametrize("kind", ["tagged", "pairs"])
def test_quotes_around_every_cell_change_nothing(kind):
    overrides = write_text(kind)
    clean, text = loaded(*overrides), Path("data.txt").read_text("utf-8")
    cells = text.replace(" ", "\t") if kind == "tagged" else text
    Path("data.txt").write_text(re.sub(r"[^\t\n]+", r'"\g<0>"', cells), "utf-8")
    assert (loaded(*overrides).schema, loaded(*overrides).fingerprint) == (clean.schema, clean.fingerprint)


def test_any_script_is_cut_into_tokens_with_no_setting():
    assert words("Don’t ＧＯ! 很好吃 すし 맛있다 हिन्दी") == [
        *["don", "'", "t", "go", "!", "很", "好", "吃", "す", "し", "맛", "있", "다", "हिन्दी"]
    ]
    text = "  Va !\n\nL'été, 3.5% — 很好。"
    assert "".join(spelled(text)) == text


def test_word_pieces_spell_words_that_were_never_seen():
    assert learn_pieces(Counter({" low": 5, " lower": 2, " x": 1}), 10)[7:] == [" l", " lo", " low"]
    field = Text("piece", 100).fitted([spelled(" the lower towers, the low tower")], 30)
    assert field.decode(field.indices(field.split("lowest other"))) == " lowest other"


def test_the_vocabulary_comes_from_train_alone_and_other_is_trained():
    Path("train.csv").write_text(
        "text,label\n" + "".join(f"common rare{n},{'ab'[n % 2]}\n" for n in range(40)), "utf-8"
    )
    Path("test.csv").write_text("text,label\nsecret secret,a\n")
    data = loaded("data=text", "data.path=train.csv", "data.test_path=test.csv")
    assert data.schema.input.vocabulary == ["common"]
    assert OTHER in data.train.inputs[0].flat and data.test.inputs[0].flat.tolist() == [OTHER] * 2


def test_hashed_words_share_indices_with_words_spelled_alike():
    field = Text("word", 10, hashing=True)
    wonderful, wonderfully, awful = (set(field.hashed(word)) for word in ("wonderful", "wonderfully", "bad"))
    assert len(wonderful & wonderfully) > 7 and len(wonderful & awful) == 1


def test_long_texts_are_cut_and_counted():
    data = loaded(*write_text("text"), "data.max_length=5")
    assert data.train.lengths.max() == 5 and "cut to data.max_length=5" in data.reading.notes[0]


def test_a_folder_of_files_for_each_class():
    for number in range(30):
        (folder := Path("reviews", "好壞"[number % 2])).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.TXT").write_text(f"text {number}" * bool(number), ["utf-8", "utf-16"][number % 3 == 0])
    data = loaded("data=text", "data.path=reviews")
    assert data.schema.targets[0].classes == ["壞", "好"] and len(data.train) + len(data.val) + len(data.test) == 29


def test_batches_group_similar_lengths_and_hold_every_sentence_once():
    train = (data := loaded(*write_text("text"))).train
    steps = TrainSteps(train, BatchPreprocessor(data.schema, torch.device("cpu"), 8), Augmenting(), 1, 0)
    batches = [step.batches[0].inputs[0] for step in steps.iterate_epoch(0)]
    assert sum(batch.count_nonzero() for batch in batches) == train.lengths.sum()
    assert sum(batch.numel() for batch in batches) < 1.1 * train.lengths.sum()


def test_no_source_sentence_is_in_two_splits_and_further_columns_are_ignored():
    lines = [f"{'Go' if copy else 'go'} {n}.\tVa {n} {copy} !\tCC-BY" for n in range(100) for copy in range(3)]
    Path("pairs.txt").write_text("\n".join(lines), "utf-8")
    Path("test.txt").write_text(lines[0], "utf-8")
    for more in ([], ["data.test_path=test.txt"]):
        data = loaded("data=pairs", "data.path=pairs.txt", *more)
        references = [split.columns.targets["translation"] for split in (data.train, data.val, data.test)]
        train, val, test = ({sentence.split()[1] for sentence in some} for some in references)
        assert not (train & val or train & test or val & test) and references[0][0].endswith(" 0 !")


def test_a_corpus_is_split_by_position_and_every_held_out_token_is_scored():
    Path("book.txt").write_text("a" * 900 + "b" * 50 + "c" * 50, "utf-8")
    data = loaded("data=corpus", "data.path=book.txt", "data.length=4")
    assert data.schema.input.vocabulary == ["a"]
    assert (data.val.take(data.val.in_order()).targets[0] == OTHER).sum() == 49


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("tagged", "fly O\nto\nOslo B-city\n", "line 2"),
        ("tagged", "fly O\nto O\n", "blank line"),
        ("pairs", "Go., Va !\nRun., Cours !\n", "line 1: a sentence, a tab"),
        ("corpus", "Too short.", "too few"),
        ("text", "a,b,c\nsome text,1,2\n", "Set data.target"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(kind, text, expected):
    Path("bad.txt").write_text(text, "utf-8")
    with pytest.raises(UsageError, match=expected):
        loaded(f"data={kind}", "data.path=bad.txt")


@needs_links
def test_a_file_that_cannot_be_read_costs_only_its_own_row():
    for number in range(30):
        (folder := Path("reviews", "ab"[number % 2])).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"text {number}")
    Path("reviews/a/gone.txt").symlink_to("nowhere")
    data = loaded("data=text", "data.path=reviews")
    assert sum(data.sizes.values()) == 30 and any("gone.txt" in note for note in data.reading.notes)
