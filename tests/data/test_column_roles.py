"""Which columns are inputs, IDs and groups. A guess never discards information."""

import numpy as np
import pandas as pd
import pytest
from tables import read_column, read_training_table

from trainer.data.tabular.spec import TableSpec

GENERATOR = np.random.default_rng(0)
INCREASING = np.sort(GENERATOR.choice(np.arange(61_000, 140_000), 120, replace=False))
WORDS = "cat dog goat sheep pig cow horse donkey rabbit goose duck hen deer fox otter llama".split()  # noqa: SIM905
CODES = [f"P{index:03}" for index in range(30)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", INCREASING),
        ("number_of_employees", INCREASING),
        ("price_index", INCREASING),
        ("paid", INCREASING),
        ("lines_of_code", INCREASING),
        ("排名", np.arange(1, 121)),
        ("活跃用户", np.arange(10, 50)),
        ("user_num", np.arange(10, 50)),
        ("child", np.arange(7)),
        ("device", [f"iPhone {number}" for number in range(8, 16)]),
        ("number", INCREASING),
        ("year", np.arange(1820, 1940)),
        ("day", np.arange(1, 121)),
        ("hour", np.arange(120) % 24),
        ("product_id", CODES),
        ("food", WORDS),
        ("animal", WORDS),
        ("subject", WORDS),
        ("sales_per_customer", np.arange(120) % 30),
        ("cabin", [*["none"] * 40, *(f"cabin {index}x" for index in range(80))]),
    ],
)
def test_an_informative_column_is_an_input(name, cells):
    assert read_column(cells, name).roles[name] == "input"


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("order_number", INCREASING, "id"),
        ("PassengerId", INCREASING, "id"),
        ("编号", INCREASING, "id"),
        ("学号", [20_230_101 + 100 * (index // 28) + index % 28 for index in range(120)], "id"),
        ("k", GENERATOR.permutation(120) + 1, "id"),
        ("name", [f"name{index}" for index in range(120)], "id"),
        ("country", ["Norway"], "ignored"),
        ("version", [2], "ignored"),
        ("remark", [""], "ignored"),
        ("patient", CODES, "group"),
        ("animal_id", np.arange(30), "group"),
        ("subject", CODES[:8], "group"),
        ("住院号", np.arange(30) + 200, "group"),
        ("author", WORDS, "group"),
    ],
)
def test_only_constants_ids_and_people_are_left_out(name, cells, role):
    table = read_column(cells, name)
    assert table.roles[name] == role and name in table.reading.left_out


def test_rankings_are_not_row_numbers():
    frame = pd.DataFrame({name: GENERATOR.permutation(120) + 1 for name in ("id", "wealth", "crime")})
    roles = read_training_table(frame.assign(y=GENERATOR.random(120))).roles
    assert roles == {"id": "id", "wealth": "input", "crime": "input", "y": "target"}


def test_a_declared_type_keeps_a_column_and_the_header_names_the_setting():
    assert "data.numbers" in read_column(INCREASING, "id").reading.left_out["id"]
    assert read_column(INCREASING, "id", numbers="id").types["id"] == "number"
    assert read_column(CODES, "patient", group=None).types["patient"] == "category"
    table = read_column(["2020-01-01", "2020-02-01"], "sold")
    assert table.reading.details["dates"] == "sold" and "data.dates" in table.reading.details["types"]
    assert TableSpec.from_json(table.spec.to_json()) == table.spec


@pytest.mark.parametrize(("item_name", "is_grouped"), [("movieId", False), ("product", False), ("visit_id", True)])
def test_people_crossed_with_items_are_categories(item_name, is_grouped):
    users, items = np.divmod(np.sort(np.random.default_rng(0).choice(50 * 40, 1000, replace=False)), 40)
    table = read_training_table(pd.DataFrame({"userId": users + 1, item_name: items + 1, "y": GENERATOR.random(1000)}))
    assert table.roles["userId"] == ("group" if is_grouped else "input") and table.types[item_name] == "category"
    assert table.types.get("userId", "category") == "category"


def test_people_who_buy_an_item_repeatedly_are_a_group():
    frame = pd.DataFrame({"user_id": np.arange(600) // 30, "item_id": GENERATOR.integers(12, size=600)})
    assert read_training_table(frame.assign(y=GENERATOR.random(600))).roles["user_id"] == "group"
