"""A parser for each type of column."""

from trainer.data.tabular.parsers.base import Parser
from trainer.data.tabular.parsers.context import FileContext
from trainer.data.tabular.parsers.date import DateParser
from trainer.data.tabular.parsers.duration import DurationParser
from trainer.data.tabular.parsers.lists import IndicatorParser, LabelListParser, VectorParser
from trainer.data.tabular.parsers.number import NumberParser
from trainer.data.tabular.parsers.strings import BooleanParser, CategoryParser, ClassParser, ImageParser, TextParser

__all__ = [
    "PARSERS",
    "BooleanParser",
    "CategoryParser",
    "ClassParser",
    "DateParser",
    "DurationParser",
    "FileContext",
    "ImageParser",
    "IndicatorParser",
    "LabelListParser",
    "NumberParser",
    "Parser",
    "TextParser",
    "VectorParser",
]

# Every parser, by the `type_name` under which it is saved.
PARSERS: dict[str, type[Parser]] = {
    parser.type_name: parser
    for parser in (
        *(NumberParser, DateParser, DurationParser, VectorParser, IndicatorParser, LabelListParser),
        *(CategoryParser, ClassParser, BooleanParser, TextParser, ImageParser),
    )
}
