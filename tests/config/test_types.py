from typing import Literal

import pytest

from trainer.config.types import check_value
from trainer.errors import UsageError
from trainer.values import Count

type Mode = Literal["fast", "exact"]
type Size = Count
type Sizes = list[Size] | Mode
type Maybe[T] = T | None


@pytest.mark.parametrize(("annotation", "value", "expected"), [(Sizes, [2.0], [2]), (Maybe[Mode], None, None)])
def test_a_type_alias_converts_a_valid_value(annotation, value, expected):
    assert repr(check_value("key", value, annotation)) == repr(expected)


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [(Mode, "fsat", "fast or exact.*Did you mean 'fast'"), (Sizes, [0], "a list"), (Maybe[int], "x", "number or null")],
)
def test_a_type_alias_refuses_an_invalid_value(annotation, value, message):
    with pytest.raises(UsageError, match=message):
        check_value("key", value, annotation)
