"""Predictions read back as they were written."""

import csv
import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from trainer.inference.output import write_predictions
from trainer.report.spreadsheet import inert

CELLS = st.text(st.sampled_from(list('a1 ,"=-\t貓\u00a0')), max_size=5)


@given(st.lists(CELLS | st.sampled_from(["a\nb", "\r", "@x", "\udc80"]), min_size=1, max_size=5))
def test_written_cells_read_back_as_they_were_but_inert(cells):
    file, part = io.BytesIO(), pd.DataFrame({"text": pd.Series(cells, dtype=object), "prediction": 0.5, "problem": ""})
    write_predictions(iter([part]), file)
    _, *rows = csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""))
    assert rows == [[inert(cell).encode(errors="backslashreplace").decode(), "0.5", ""] for cell in cells]
