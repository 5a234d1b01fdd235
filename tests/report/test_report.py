import re
from pathlib import Path

import pytest
from kinds import job
from support import in_process, trained, write_table

ATTACK = "<script>alert(1)</script>"


def reported(*words):
    in_process("trainer", "report", *words, "-o", "report.html")
    page = Path("report.html").read_text("utf-8")
    return re.sub(r'"data:image/png;base64,[^"]+"', "", page), re.findall(r'<img alt="([^"]+)"', page)


def test_a_report_holds_everything_escaped_and_needs_no_network():
    write_table(**{"등급": ["好", ATTACK] * 60, f"x{ATTACK}": [1, 5, 2] * 40})
    common = "data=table", "data.path=table.csv", "data.target=등급", "epochs=2"
    runs = [trained(*common, f"seed={seed}", f"output=runs/{seed}") for seed in (0, 1)]
    page, pictures = reported("runs", "--title", "作业 <1>")
    assert "<script" not in page and "&lt;script&gt;" in page and "<h1>作业 &lt;1&gt;</h1>" in page
    assert "http" not in page.replace("http-equiv", "") and "등급" in page and "好" in page
    for words in ("train data=table", "84 train", "multiply-adds", "95% interval", "baseline", "(n=2)"):
        assert words in page
    assert any(f"{run.summary()['test']['loss']:.4f}" in page for run in runs)
    assert {"compared curves", "curves", "confusion", "mistakes", "threshold", "importance"} <= set(pictures)


@pytest.mark.parametrize(("kind", "picture"), [("series", "forecast"), ("text", "words"), ("corpus", "curves")])
def test_other_kinds(kind, picture):
    trained(*job(kind)[0], "epochs=1")
    assert picture in reported("latest")[1]


def test_without_the_data_it_says_what_is_left_out():
    overrides, path = job("table")
    trained(*overrides, "epochs=1")
    Path(path).rename("moved.csv")
    page, pictures = reported("latest")
    assert pictures == ["curves"] and "are left out" in page
    assert "importance" in reported("latest", "data.path=moved.csv")[1]
    assert "Rename moved.csv" in in_process("trainer", "report", "latest", "-o", "moved.csv", status=2).stderr
