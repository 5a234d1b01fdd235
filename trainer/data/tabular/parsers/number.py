"""Numbers, as people and spreadsheets write them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from trainer.data.io.raw_column import RawColumn, cast_numbers, match_pattern
from trainer.data.tabular.parsers.amounts import evaluate_amounts, find_decimal_evidence, split_amounts
from trainer.data.tabular.parsers.base import Parser
from trainer.data.tabular.parsers.context import FileContext
from trainer.errors import UsageError

CJK_MULTIPLIERS = dict.fromkeys("千천", 1e3) | dict.fromkeys("万萬만", 1e4) | dict.fromkeys("亿億억", 1e8)
MULTIPLIERS = CJK_MULTIPLIERS | {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9}
CJK_CURRENCIES = ("元", "円", "원")
DOMINANT_FRACTION = 0.9
BINARY_WORDS = dict.fromkeys(("true", "yes"), 1.0) | dict.fromkeys(("false", "no"), 0.0)


@dataclass(frozen=True)
class NumberParser(Parser):
    """A cell in another unit or currency than the column's is invalid.

    Attributes:
        decimal_mark: None if the training file did not show one.
        expands_multipliers: Whether 1.2k is 1200.
        is_fraction: Whether the column has no unit and lies within ±2, so that 30% is 0.3 in it.
        is_binary: Whether the column holds only 0 and 1, so that TRUE is 1 in it.
        typical_percent: The median magnitude of a column of percentages.
        unitless_scale: 100 for a file that writes such a column as fractions.
    """

    type_name = "number"
    feature_kind = "number"

    decimal_mark: str | None = None
    unit: str = ""
    currency: str = ""
    expands_multipliers: bool = True
    is_fraction: bool = False
    is_binary: bool = False
    typical_percent: float = 0.0
    unitless_scale: float = 1.0

    @classmethod
    def fit(cls, column: RawColumn, context: FileContext) -> Self:
        parser = cls(choose_decimal_mark(column, context))
        if column.plain_numbers is None:
            amounts = split_amounts(column.sample)
            parser = replace(parser, unit=find_unit(amounts), currency=_find_dominant(amounts["currency"]))
            if parser.unit == "%":
                percents = np.abs(evaluate_amounts(amounts[amounts["unit"] == "%"], parser.decimal_mark or "."))
                parser = replace(parser, typical_percent=_get_median(percents[percents > 0]))
                return parser._fit_unitless_scale(column, context)
        values = parser.parse(column)
        magnitude = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
        is_binary = magnitude == 1 and np.isin(values[~np.isnan(values)], (0, 1)).all()
        return replace(parser, is_fraction=bool(not parser.unit and magnitude <= 2), is_binary=bool(is_binary))

    def adapt(self, column: RawColumn, context: FileContext) -> Self:
        parser = replace(self, decimal_mark=choose_decimal_mark(column, context, self.decimal_mark))
        if self.unit == "%":
            return parser._fit_unitless_scale(column, context)
        if not self.unit and not self.expands_multipliers and column.plain_numbers is None:
            return replace(parser, unit=find_unit(split_amounts(column.sample)))  # the training file's was not saved
        return parser

    def needs_more_rows(self, column: RawColumn) -> bool:
        evidence = find_decimal_evidence(column)
        return bool(evidence.ambiguous_cells) and not evidence.proven_mark

    def parse(self, column: RawColumn) -> np.ndarray:
        values = column.plain_numbers if self.decimal_mark != "," or column.is_numeric else _cast_commas(column)
        if values is None:
            return self.parse_cells(column.distinct)[column.codes]
        return values if self.unitless_scale == 1 else values * self.unitless_scale

    def parse_cells(self, cells: pd.Series) -> np.ndarray:
        amounts = split_amounts(cells)
        scales = self._get_unit_scales()
        with np.errstate(over="ignore"):
            values = evaluate_amounts(amounts, self.decimal_mark or ".") * amounts["unit"].map(scales).to_numpy(float)
        if self.currency:
            values[~amounts["currency"].isin(["", self.currency])] = np.nan
        if self.is_binary:
            values = np.where(np.isnan(values), cells.str.lower().map(BINARY_WORDS).to_numpy(float), values)
        return np.where(np.isfinite(values), values, np.nan)

    def _get_unit_scales(self) -> dict[str, float]:
        """Return, for each suffix that a cell may have, its value in the column's own unit."""
        scales = {"%": 0.01} if self.is_fraction else {}
        if self.expands_multipliers:
            base_unit = _strip_multiplier(self.unit)
            own_scale = MULTIPLIERS.get(self.unit.removesuffix(base_unit), 1)
            suffixes = MULTIPLIERS | {"w": 1e4, "W": 1e4} if base_unit in ("", "%", *CJK_CURRENCIES) else {}
            for unit in [base_unit] if base_unit else CJK_CURRENCIES:
                suffixes |= {prefix + unit: scale for prefix, scale in (CJK_MULTIPLIERS | {"": 1.0}).items()}
            scales |= {suffix: scale / own_scale for suffix, scale in suffixes.items()}
        return scales | {self.unit: 1.0, "": self.unitless_scale}

    def _fit_unitless_scale(self, column: RawColumn, context: FileContext) -> Self:
        """Choose one reading for all cells without a percent sign: the one nearer to the typical percentage."""
        parser = replace(self, unitless_scale=1.0)
        cells = column.sample[~match_pattern(column.sample, ".*[%％].*")]
        magnitudes = np.abs(parser.parse_cells(cells))
        typical = _get_median(magnitudes[magnitudes > 0])
        if not typical or not self.typical_percent:
            return parser
        is_fraction = typical < self.typical_percent / 10 and np.nanmax(magnitudes) <= max(1, self.typical_percent / 20)
        if np.nanmax(magnitudes) <= 1 or is_fraction:
            context.notes.append(
                f"'{column.name}' holds percentages. In {context.table.path.name}, its cells without a percent sign "
                f"are read as {'fractions: 0.5 is 50%' if is_fraction else 'percentages: 0.5 is 0.5%'}."
            )
        return replace(parser, unitless_scale=100.0 if is_fraction else 1.0)


def choose_decimal_mark(column: RawColumn, context: FileContext, training_mark: str | None = None) -> str | None:
    """Return the mark from, in order: `data.decimal`, this column, its file, the training file, and the delimiter."""
    evidence = find_decimal_evidence(column)
    ambiguous_cells = evidence.ambiguous_cells
    if context.options.decimal:
        declared_mark = "." if context.options.decimal == "point" else ","
        lead = (evidence.point_count - evidence.comma_count) * (1 if declared_mark == "." else -1)
        return evidence.proven_mark if lead + len(ambiguous_cells) < 0 else declared_mark
    delimiter = context.table.dialect.delimiter
    expects_point = delimiter in (",", " ", None)
    if evidence.proven_mark or not ambiguous_cells:
        return evidence.proven_mark or training_mark or ("." if expects_point else None)
    if training_mark and context.training_dialect and context.training_dialect.delimiter == delimiter:
        mark = "," if context.decimal_mark == "," else training_mark  # the same dialect may mix marks as it did
        return mark if expects_point else context.decimal_mark or training_mark
    if context.decimal_mark == ",":
        return ","
    if training_mark or not _has_thousands_points(column):
        has_commas = any("," in cell for cell in ambiguous_cells)
        if expects_point:
            return context.decimal_mark or (training_mark if has_commas else None) or "."
        if context.decimal_mark or training_mark:
            return context.decimal_mark or training_mark
    raise UsageError(
        f"'{ambiguous_cells[0]}' in column '{column.name}' could have a decimal or a thousands mark. "
        "Set data.decimal=comma or data.decimal=point."
    )


def _has_thousands_points(column: RawColumn) -> bool:
    """Return whether cells such as 1.250 are mixed with integers such as 850, which no decimal format would write."""
    digits = split_amounts(column.sample)["digits"]
    dotted = digits[match_pattern(digits, r"\d+\.\d{3}")]
    integers = digits[match_pattern(digits, r"[1-9]\d*")].astype(float)
    if dotted.empty or integers.empty or integers.max() > 999 or integers.median() <= dotted.astype(float).median():
        return False
    return bool(dotted.str.endswith("0").any() or dotted.nunique() >= 20)


def _cast_commas(column: RawColumn) -> np.ndarray | None:
    if pc.any(pc.match_substring(column.text, ".")).as_py():
        return None
    return cast_numbers(pc.replace_substring(column.text, ",", "."))


def find_unit(amounts: pd.DataFrame) -> str:
    """Return the unit of nearly all amounts that have one. Beside other numbers, k is a multiplier and no unit."""
    amounts = amounts[amounts["digits"] != ""]
    units = amounts["unit"]
    if units.nunique() < 2:
        return _find_dominant(units)
    magnitudes = pd.Series(np.abs(evaluate_amounts(amounts, ".")), units.index)
    is_wan = units.isin(["w", "W"])  # 1.7w beside 9000 is the Chinese 万, but 60W beside 40 is watts
    if is_wan.any() and magnitudes[units == ""].median() > 50 * magnitudes[is_wan].median():
        units = units[~is_wan]
    return _find_dominant(units.map(_strip_multiplier))


def _strip_multiplier(unit: str) -> str:
    """Return the unit without a multiplier: 元 for 万元, and "" for k. 千克 and 千米 are units of their own."""
    if unit in MULTIPLIERS:
        return ""
    return unit[1:] if unit[:1] in CJK_MULTIPLIERS and unit[:1] != "千" else unit


def _find_dominant(names: pd.Series) -> str:
    fractions = names[names != ""].value_counts(normalize=True)
    return str(fractions.index[0]) if len(fractions) and fractions.iloc[0] >= DOMINANT_FRACTION else ""


def _get_median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else 0.0
