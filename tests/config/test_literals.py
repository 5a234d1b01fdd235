from pathlib import Path

import pandas as pd
import pytest
from support import config, in_process, write_table

import trainer
from trainer.errors import UsageError

TABLE = "data=table", "data.path=table.csv"


@pytest.mark.parametrize("name", ["price ${k}", "${seed}", "cost (${a b})", "open ${", r"a\${k}"])
def test_an_existing_column_is_not_interpolated(name):
    write_table(**{name: range(120)})
    assert config(*TABLE, f"data.target={name}")["data"]["target"] == name


def test_a_list_mixes_a_column_name_and_an_interpolation():
    write_table(**{"price ${k}": range(120), "y3": range(120)})
    assert config("data.target=[price ${k},y${seed}]", *TABLE, "seed=3")["data"]["target"] == ["price ${k}", "y3"]


@pytest.mark.parametrize(("filenames", "expected"), [(["0.csv"], "0.csv"), (["0.csv", "${seed}.csv"], "${seed}.csv")])
def test_a_path_is_interpolated_unless_it_exists(filenames, expected):
    for filename in filenames:
        write_table(filename)
    assert Path(config("data=table", "data.path=${seed}.csv")["data"]["path"]).name == expected


def test_other_interpolations_resolve(monkeypatch):
    write_table()
    Path("run${seed}").mkdir()
    monkeypatch.setenv("TARGET", "price")
    resolved = config(*TABLE, "data.target=${oc.env:TARGET}", "output=run${seed}", "seed=4", "epochs=${seed}")
    assert (resolved["data"]["target"], Path(resolved["output"]).name, resolved["epochs"]) == ("price", "run4", 4)
    with pytest.raises(UsageError, match="'sede' not found"):
        config(*TABLE, "data.target=y${sede}")


def test_a_run_on_such_names_trains_and_evaluates():
    write_table().rename(columns={"price": "price ${k}"}).to_csv("${seed}.csv", index=False)
    overrides = "data.target=price ${k}", "model=linear", "epochs=1", "figures=false", "output=run"
    in_process("train", "${seed}.csv", *overrides)
    run = trainer.load("run")
    assert run.evaluate() == run.summary["test"]
    assert len(run.predict(pd.read_csv("${seed}.csv"))) == 120
