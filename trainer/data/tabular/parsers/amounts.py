"""Splits cells such as `($1,200.50)` or `3 kg` into digits, sign, currency and unit."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.io.raw_column import RawColumn, match_pattern

CURRENCY = r"(?:[A-Z]{1,2}\$|[$€£¥₩₹₽])"
CURRENCY_CODE = r"Rs\.?|RMB|CNY|USD|EUR|GBP|JPY|KRW|INR|CHF"
COMPOUND_AMOUNT = r"(\d+)([亿億억]) ?(\d,?\d{3}|\d{1,3}) ?([万萬만]?)([元円원]?)"
AMOUNT = (
    rf"^(?P<sign>[-+(]?)(?P<currency>(?:{CURRENCY}|{CURRENCY_CODE})?) ?(?P<minus>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.,])?)"
    r"(?P<exponent>(?:[eE][-+]?\d{1,3})?)(?P<trailing_sign>[-)]?) ?"
    rf"(?:(?P<trailing_currency>{CURRENCY})|(?P<unit>%|sq\.? ?(?:ft|m)|°?\pL{{1,5}}(?:/\pL{{1,3}})?[23]?))?\)?$"
)
DIGIT_STYLES = {
    ".": r"([0-9]*|[1-9][0-9]{0,2}([,' ][0-9]{2,3})*[,' ][0-9]{3})(\.[0-9]*)?",
    ",": r"([0-9]*|[1-9][0-9]{0,2}([.' ][0-9]{3})+)(,[0-9]*)?",
}
AMBIGUOUS_DIGITS = r"[1-9]\d{0,2}[.,]\d{3}"
POINT_PROOF = r"[-+]?(0?\.\d+|\d+\.(\d{1,2}|\d{4,}))([eE].*)?"


def split_amounts(cells: pd.Series) -> pd.DataFrame:
    """Return the columns digits, factor, currency and unit. A cell that is not an amount has no digits."""
    strings = pa.array(cells.to_numpy(object), pa.string())
    if not pc.all(pc.string_is_ascii(strings), min_count=0).as_py():
        strings = pc.replace_substring(pc.utf8_normalize(strings, "NFKC"), "−", "-")
        strings = _join_compound_amounts(strings)
    strings = pc.replace_substring_regex(strings, r'^="(.*)"$', r"\1")  # as some programs protect a number from Excel
    groups = pc.extract_regex(strings, AMOUNT)
    parts = {field.name: array.fill_null("") for field, array in zip(groups.type, groups.flatten(), strict=True)}
    signs = pc.binary_join_element_wise(parts["sign"], parts["minus"], parts["trailing_sign"], "")
    scale = pc.binary_join_element_wise("1", parts["exponent"], "").cast(pa.float64()).to_numpy()
    return pd.DataFrame(
        {
            "digits": pd.Series(parts["digits"], dtype=str),
            "factor": np.where(match_pattern(signs, r".*[-(].*"), -scale, scale),
            "currency": pd.Series(pc.binary_join_element_wise(parts["currency"], parts["trailing_currency"], "")),
            "unit": pd.Series(parts["unit"], dtype=str),
        }
    )


def _join_compound_amounts(strings: pa.Array) -> pa.Array:
    """Rewrite 10억 3,000만원 as 103000만원, and drop the sign in 156万+."""
    strings = pc.replace_substring_regex(strings, r"([万萬만亿億억])\+$", r"\1")
    is_compound = match_pattern(strings, COMPOUND_AMOUNT)
    matches = [re.fullmatch(COMPOUND_AMOUNT, cell) for cell in strings.filter(is_compound).to_pylist()]
    joined = [f"{int(m[1]) * 10_000 + int(m[3].replace(',', ''))}{m[4] or '万'}{m[5]}" for m in filter(None, matches)]
    return pc.replace_with_mask(strings, is_compound, pa.array(joined, pa.string()))


def evaluate_amounts(amounts: pd.DataFrame, decimal_mark: str) -> np.ndarray:
    """Return each amount's signed value, without regard to its unit, or NaN if its marks don't fit `decimal_mark`."""
    is_valid = match_pattern(amounts["digits"], DIGIT_STYLES[decimal_mark]) & amounts["digits"].ne("").to_numpy()
    digits = pc.replace_substring_regex(pa.array(amounts["digits"][is_valid], pa.string()), f"[^0-9{decimal_mark}]", "")
    values = np.full(len(amounts), np.nan)
    values[is_valid] = np.array(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    with np.errstate(all="ignore"):
        values *= amounts["factor"].to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class DecimalEvidence:
    """What a column shows of its decimal mark: 1,5 and 1.234,5 prove the comma, and 1,234 is ambiguous."""

    point_count: int = 0
    comma_count: int = 0
    ambiguous_cells: tuple[str, ...] = ()

    @property
    def proven_mark(self) -> str | None:
        if self.point_count == self.comma_count:
            return None
        return "." if self.point_count > self.comma_count else ","


def find_decimal_evidence(column: RawColumn) -> DecimalEvidence:
    if column.is_numeric:
        return DecimalEvidence(point_count=len(column))
    if column.plain_numbers is not None:  # so there is no comma, and the first cells nearly always settle it
        if match_pattern(column.text[:100], POINT_PROOF).mean() > 0.5:
            return DecimalEvidence(point_count=len(column))
        if not pc.any(pc.match_substring(column.text, ".")).as_py():
            return DecimalEvidence()
    cells = column.present_counts.index.to_series()
    cells = cells[match_pattern(cells, r".{0,30}[.,．，].{0,30}")]
    cells = cells.iloc[:: len(cells) // 2000 + 1].reset_index(drop=True)
    digits = split_amounts(cells)["digits"]
    fits_point = match_pattern(digits, DIGIT_STYLES["."])
    fits_comma = match_pattern(digits, DIGIT_STYLES[","])
    ambiguous_cells = tuple(cells[match_pattern(digits, AMBIGUOUS_DIGITS)])
    return DecimalEvidence(
        int((fits_point & ~fits_comma).sum()), int((fits_comma & ~fits_point).sum()), ambiguous_cells
    )
