import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import torch
from kinds import job
from support import command, trained, write_table
from tables import use_small_batches

import trainer
from trainer.data.text.conll import split_for_tagging
from trainer.schema import Text

HEADER = "id,size,town,grade,sold,rooms\n"
ROW = "500.5,Oslo,small,01/02/2021,2\n"


def model(kind, *more):
    return trainer.load(trained(*job(kind)[0], *more).path)


@pytest.mark.filterwarnings("ignore:.*Atlantis")
def test_a_bad_row_is_marked_and_costs_no_other():
    bad = f'"quote,left open,{ROW}', f"long,{ROW.strip()},9\n", f"word,big{ROW[5:]}"
    Path("new.csv").write_text(HEADER + "".join(f"{line}ok,{ROW}" for line in bad) + "gaps,,Atlantis,,,NA\n", "utf-8")
    rows = model("table").predict("new.csv")
    assert rows["row"].tolist() == list(range(2, 9))
    assert rows["prediction"][1:8:2].nunique() == 1 and set(rows["problem"][1::2]) == {""}
    assert rows["prediction"][::2].isna().tolist() == [True, True, False, False]
    for row, words in ((0, "quote"), (2, "more cells"), (4, "'big' in 'size'")):
        assert words in rows["problem"][row]


def test_an_answer_that_is_no_number_is_marked():
    houses = model("table")
    houses.model.register_forward_hook(lambda model, inputs, outputs: outputs.index_fill(0, torch.tensor(0), np.inf))
    rows = houses.predict("data/table.csv")
    assert rows["prediction"].isna().sum() == 1 and "too far" in rows["problem"][0]


def test_a_missing_column_is_named():
    Path("new.csv").write_text("size,town\n1,Oslo\n")
    with pytest.raises(trainer.UsageError, match="no column 'grade'"):
        model("table").predict("new.csv")


def test_a_date_is_read_in_the_order_that_the_training_file_proved():
    Path("new.csv").write_text(f"{HEADER}a,{ROW}", "utf-8")
    Path("iso.csv").write_text(f"{HEADER}a,{ROW.replace('01/02/2021', '2021-02-01')}", "utf-8")
    rows = model("table").predict(["new.csv", "missing.csv", "iso.csv"])
    assert rows["file"].tolist() == ["new.csv", "missing.csv", "iso.csv"]
    assert rows["prediction"][0] == rows["prediction"][2] and "There is no" in rows["problem"][1]


@pytest.mark.parametrize("form", ["utf-16", "gbk", "semicolons", "title", "xlsx", "parquet", "frame"])
def test_any_form_of_a_table_gives_the_same_rows_in_parts_of_any_size(form, monkeypatch):
    frame = write_table(town=["北京", "上海", "广州"] * 40, note=[f'第{n}套, "好"\n房' for n in range(120)])
    houses = trainer.train(
        ["data=table", "data.path=table.csv", "data.target=price", "epochs=1", "figures=false"], quiet=True
    )
    clean = houses.predict("table.csv")
    use_small_batches(monkeypatch)
    given = {"xlsx": "new.xlsx", "parquet": "new.parquet", "frame": frame}.get(form, "new.csv")
    if form in ("xlsx", "parquet"):
        (frame.to_excel if form == "xlsx" else frame.to_parquet)(given, index=False)
    elif form == "title":
        Path(given).write_text(f"Houses\n\n{frame.to_csv(index=False)}\nTotal,,,,\n", "utf-8")
    elif form != "frame":
        frame.to_csv(given, index=False, **{"sep": ";", "decimal": ","} if form == "semicolons" else {"encoding": form})
    with pytest.warns(UserWarning) if form in ("gbk", "title") else np.errstate():
        rows = houses.predict(given)
    assert rows["note"].tolist() == frame["note"].tolist()
    np.testing.assert_allclose(rows["prediction"], clean["prediction"], rtol=1e-5)


def test_the_first_rows_come_before_the_last_are_read(monkeypatch):
    from trainer.data.io import table
    from trainer.inference.predict import predictions
    from trainer.tasks.task import Decoding

    houses = model("table")
    Path("new.csv").write_text(HEADER + f"a,{ROW.replace('01/', '21/')}" * 5000, "utf-8")
    use_small_batches(monkeypatch)
    blocks = []
    read_blocks = table.read_blocks
    monkeypatch.setattr(table, "read_blocks", lambda *args: (blocks.append(b) or b for b in read_blocks(*args)))
    assert len(next(predictions(houses._predictor, ["new.csv"], Decoding(), print))) < 200
    assert "".join(blocks).count("\n") < 500


def test_photos_with_top_k_as_a_spreadsheet_opens_them():
    model("folder")
    Path("data/photos/貓/0 cut.png").write_bytes(Path("data/photos/貓/貓1.png").read_bytes()[:80])
    done = command("trainer", "predict", "latest", "data/photos", "--top-k", "5", "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf") and "1 of 37" in done.stderr and not done.stdout
    rows = pd.read_csv("out.csv", encoding="utf-8-sig").set_index("file")
    assert "cut short" in rows.pop("problem")[str(Path("data/photos/貓/0 cut.png"))]
    rows = rows.dropna()
    assert len(rows) == 36 and set(rows.iloc[0, ::2]) == {"貓", "'=1+1", "[red]"}
    np.testing.assert_allclose(rows.filter(like="confidence").sum(axis=1), 1, atol=1e-5)


def test_an_image_in_memory_is_read_as_its_file_is():
    photos, path = model("folder"), "data/photos/貓/貓3.png"
    with PIL.Image.open(path) as image:
        assert photos.predict([path, image, np.asarray(image)])["confidence"].round(5).nunique() == 1


def test_the_output_never_replaces_an_input_the_data_or_a_file_of_the_run():
    houses = model("table")
    Path("new.csv").write_text(f"{HEADER}a,{ROW}", "utf-8")
    Path("link.csv").hardlink_to("new.csv")
    for output in ("link.csv", "data/table.csv", houses.path / "metrics.csv"):
        with pytest.raises(trainer.UsageError, match="Name another"):
            houses._predictor.output_file(Path(output), ["./new.csv"]).__enter__()
    with Path("new.csv").open() as piped:
        assert "is an input" in command("trainer", "predict", "latest", "-o", "new.csv", stdin=piped, status=2).stderr
    assert Path("new.csv").read_text("utf-8") == f"{HEADER}a,{ROW}"


def test_sentences_come_typed_and_piped():
    model("text", "epochs=6")
    done = command("trainer", "predict", "latest", "=好吃", "-", "typo.csv", input="\n難吃\n")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["text"], row["prediction"]) for row in rows] == [
        ("'=好吃", "good"),
        ("", ""),
        ("難吃", "bad"),
        ("", ""),
    ]
    assert [row["problem"][:11] for row in rows] == ["", "no text", "", "There is no"]


def test_a_tagger_names_the_spans_of_a_sentence_and_of_a_conll_file():
    tagger = model("tagged", "epochs=12", "model.hidden=32", "model.embedding=32")
    Path("new.conll").write_text("from\nOslo\nto\n台北\n", "utf-8")
    assert set(tagger.predict(["from Oslo to 台北", Path("new.conll")])["spans"]) == {"origin: Oslo; destination: 台北"}


def test_a_sentence_is_cut_as_the_training_file_was():
    field = Text("word", 9, ["台北", "我要", "u.s."])
    assert split_for_tagging("我要去台北", field, fine=False) == ["我要", "去", "台北"]
    assert split_for_tagging("U.S. a-b Oslo.", field, fine=False) == ["U.S.", "a-b", "Oslo", "."]
    assert split_for_tagging("去高雄 a-b", field, fine=True) == ["去", "高", "雄", "a", "-", "b"]


def test_no_row_or_file_changes_how_the_others_are_read():
    days = pd.date_range("2020-01-01", periods=120, freq="3D")
    write_table(size=[f"{n % 17}.5 kg" for n in range(120)], town=days.strftime("%m/%d/%Y"), grade=1)
    houses = trainer.load(trained("data=table", "data.path=table.csv", "data.target=price", "epochs=2").path)

    def predicted(*files, settings=()):
        for number, rows in enumerate(files):
            Path(f"{number}.csv").write_text("\n".join(["size,town", *rows]), "utf-8")
        return trainer.load(houses.path, settings).predict([f"{number}.csv" for number in range(len(files))])

    plain = "3 kg,02/11/2020"
    right = pytest.approx(predicted([plain]).prediction[0], rel=1e-5)
    assert predicted(["3,01/01/2020"], ["3,25/11/2020"], [plain]).prediction[2] == right
    assert predicted(["3,2020-02-11", "3,25/11/2020"]).prediction[0] == right
    assert predicted(["3.000,02/11/2020", '"2,5",02/11/2020'], settings=["data.decimal=point"]).prediction[0] == right
    rows = predicted([plain, "3000 g,02/11/2020", "3,12/31/9999"])
    assert rows.prediction[0] == right and rows.problem.ne("").tolist() == [False, True, True]
    with pytest.raises(trainer.UsageError, match="more than one date"):
        predicted([plain, "3,25/11/2020"])


def test_sentences_stay_sentences_and_keep_their_places():
    reviews = model("text")
    given = pd.Series(["好吃", "data", ".", "-", "a.txt", None], index=list("uvwxyz"))
    assert reviews.predict(given)["text"].to_dict() == given.fillna("").to_dict()
    Path("new.csv").write_bytes(("review\n" + "好吃,很快\n" * 20 + "---\n").encode() + "好".encode()[:2])
    rows = trainer.load(reviews.path, ["data.encoding=utf-8"]).predict(Path("new.csv"))
    assert rows["review"][:21].tolist() == ["好吃,很快"] * 20 + ["---"] and "bytes" in rows["problem"][21]


def test_an_earlier_output_can_be_an_input():
    houses, frame = model("table"), pd.read_csv("data/table.csv")
    rows = houses.predict(
        frame.assign(**{"row": 1, "input row": 2, "prediction": 3, "row_id": 4}).set_index("id", drop=False)
    )
    assert list(rows) == ["id", "input row", "input input row", "input prediction", "row_id", "prediction", "problem"]
    with pytest.raises(trainer.UsageError, match="dict can't be used"):
        houses.predict({"size": 1})


def test_an_unknown_category_and_a_row_without_values_are_pointed_out():
    houses, frame = model("table"), pd.read_csv("data/table.csv").head(3)
    frame.loc[0, "town"], frame.loc[1, frame.columns.drop("id")] = "Quito", None
    with pytest.warns(UserWarning, match="'town' has categories .* 'Quito'"):
        rows = houses.predict(frame)
    assert rows["prediction"].notna().all() and rows["problem"].str[:12].tolist() == ["", "every column", ""]


def test_blank_lines_keep_their_rows_but_for_those_at_the_end():
    Path("new.txt").write_text("good\n\nbad\n \n\n")
    assert model("text").predict(Path("new.txt"))["problem"].tolist() == ["", "no text", ""]
