"""Durations and times of day, as seconds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from trainer.data.io.raw_column import RawColumn, match_pattern
from trainer.data.tabular.parsers.base import Parser

CLOCK = (
    r"(?i)^(?P<sign>-?)(?:(?P<days>[0-9]{1,9}) days?,? )?(?P<first>[0-9]{1,9}):(?P<second>[0-5][0-9](?:\.[0-9]+)?)"
    r"(?::(?P<third>[0-5][0-9](?:\.[0-9]+)?))? ?(?P<meridiem>[AP]M)?$"
)
UNIT_NAMES = {
    86_400: "d|days?|天|일",
    3600: "h|hrs?|hours?|小时|小時|時間|시간",
    60: "m|mins?|minutes?|分钟?|分鐘|분",
    1: "s|secs?|seconds?|秒|초",
}
WITH_UNITS = "(?i)^P?" + "T?".join(
    rf"(?:([0-9]{{1,9}}(?:\.[0-9]+)?) ?(?:{names}),? ?)?" for names in UNIT_NAMES.values()
)


@dataclass(frozen=True)
class DurationParser(Parser):
    """Parses 1:58:58, 9:30 PM, 1h 30m and PT90S. `starts_with_minutes` is whether 58:30 is minutes and seconds."""

    type_name = "duration"
    feature_kind = "number"

    starts_with_minutes: bool = False

    @classmethod
    def fit(cls, column: RawColumn) -> Self:
        has_three_parts = match_pattern(column.sample, r".*:.*:.*").any()
        has_two_parts = match_pattern(column.sample, r"[^:]*:[\d.]*").any()
        exceeds_a_day = match_pattern(column.sample, r"(2[5-9]|[3-5]\d):[\d.]*").any()
        return cls(bool(has_two_parts and (has_three_parts or exceeds_a_day)))

    def parse(self, column: RawColumn) -> np.ndarray:
        if pa.types.is_duration(column.array.type):
            return column.array.to_numpy() / np.timedelta64(1, "s")
        return self.parse_cells(column.distinct)[column.codes]

    def parse_cells(self, cells: pd.Series) -> np.ndarray:
        parts = cells.str.extract(CLOCK)
        days, first, second, third = parts[["days", "first", "second", "third"]].replace("", None).to_numpy(float).T
        meridiem = parts["meridiem"].fillna("").str.upper().to_numpy()
        first = np.where(meridiem == "", first, first % 12 + 12 * (meridiem == "PM"))
        seconds = 3600 * first + 60 * second + np.nan_to_num(third)
        if self.starts_with_minutes:
            seconds = np.where(np.isnan(third), seconds / 60, seconds)
        seconds = np.where(parts["sign"] == "-", -1, 1) * (seconds + 86_400 * np.nan_to_num(days))
        amounts = cells.str.extract(f"{WITH_UNITS}$").replace("", None).to_numpy(float)
        return np.where(np.isnan(amounts).all(1), seconds, np.nan_to_num(amounts) @ list(UNIT_NAMES))
