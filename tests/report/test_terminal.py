import pytest
from support import assembled, trained, write_photos, write_table

import trainer
from trainer.metrics import higher_is_better
from trainer.report.spreadsheet import inert
from trainer.report.terminal import result


def test_control_characters_in_users_text_are_spelled_out(capsys):
    write_table(grade=["\x1b]0;title\x07\x9b2J", "b", "b"] * 40)
    trainer.train(["data=table", "data.path=table.csv", "data.target=grade", "epochs=1", "figures=false"])
    printed = "".join(capsys.readouterr())
    assert "\\x1b]0;title" in printed and not set("\x1b\x07\x9b") & set(printed)


def test_means_are_labelled_and_the_rarer_of_two_classes_is_shown_by_name():
    frame = write_table(rows=400)
    frame.assign(state=["fault" if size > 1500 else "fine" for size in frame["size"]]).to_csv("table.csv", index=False)
    run = trained("data=table", "data.path=table.csv", "data.target=state", "epochs=2", "figures=true")
    _, _, precision, recall, _ = (run.path / "classes.csv").read_text("utf-8-sig").splitlines()[1].split(",")
    closing = result(run.summary()).plain
    assert "means over the classes" in closing
    assert f"'fault': precision {float(precision):.4f}, recall {float(recall):.4f}" in closing


def test_the_header_shows_augmentation_and_own_photos_are_not_mirrored():
    write_photos()
    assert assembled("data.limit=10").describe()["augment"] == "crop 1, flip"
    assert assembled("data=folder", "data.path=photos").describe()["augment"] == "crop 4"


def test_only_text_that_a_spreadsheet_would_run_is_changed():
    assert [
        cell
        for cell in ("+", "-", "++", "+/-", "+4700051333", "+1 555-123-4567", "-3.5", "-1e5")
        if inert(cell) != cell
    ] == []
    assert [cell for cell in ("=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t=cmd|x", "-x") if inert(cell) == cell] == []


def test_an_unknown_metric_has_no_direction():
    with pytest.raises(trainer.UsageError, match="no metric 'mape'"):
        higher_is_better("mape")
