"""Converts spellings of dates to days since 1970. A month, a quarter, a week or a year gives its first day."""

import re
import warnings
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from trainer.data.io.raw_column import match_pattern

COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
ORDER_DEPENDENT_DATE = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d+)"
MONTH_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
FULL_DATE = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(\b|T).*|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b.*"
    rf"|.{{0,20}}{MONTH_NAME}.{{0,20}}\d{{2}}.{{0,30}}|{COMPACT_DATE}(T?\d{{4}}(\d\d)?Z?)?"
)
ZONE = r":\d\d(?:\.\d+)? ?(?:[AP]M ?)?(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
CJK_WEEKDAY = (
    r" ?\(?(?:(?:星期|[周週])[一二三四五六日天]|[월화수목금토일]요일|(?<=\()[월화수목금토일一二三四五六日](?=\)))\)?"
)
CJK_TIME = r" ?(\d\d?)[时時点點시](?: ?(\d\d?)[分분])?(?: ?(\d\d?)[秒초])?"
CJK_SHORT_YEAR = r"^(\d\d)(?= ?[年년] ?\d\d? ?[月월])"
ASCII_REWRITES = [
    (r"^(\d{4}):(\d\d):(\d\d) ", r"\1-\2-\3 "),
    (r"^(\d\d)/([A-Za-z]{3})/(\d{4}):", r"\1 \2 \3 "),
    (r"^(\d{4})(\d\d)(\d\d) (\d\d?:)", r"\1-\2-\3 \4"),
    (r"(:\d\d(?: ?[AP]M)?) (?:[A-Z]{1,2}[SD]T|CES?T)$", r"\1"),  # such a name is ambiguous, so the time stays local
]
MINGUO_YEAR = r"^(?:民國)?(1[0-4]\d)(?=[/.年-]\d\d?[/.月-]\d)"
MONTHS = ["january", "february", "march", "april", "may", "june", "july"]
MONTHS += ["august", "september", "october", "november", "december"]
YEAR = r"(?P<year>[12]\d{3})"
ANY_YEAR = r"'?(?P<year>[12]\d{3}|\d\d)"
MONTH = r"(?P<month_name>[A-Za-z]{3,9})\.?"
PERIODS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?:FY ?)?{YEAR}",
        rf"{YEAR}(?:[-/.] ?| ?M)(?P<month>\d\d?)",
        rf"{YEAR}(?P<month>\d\d)",
        rf"(?P<month>\d\d?)[-/.]{YEAR}",
        rf"{MONTH}[-/, ]*{ANY_YEAR}",
        rf"{ANY_YEAR}[-/ ]?{MONTH}",
        rf"(?:FY ?)?{ANY_YEAR}[-/.: ]?(?:Q|第?(?=.(?:季|분기)))(?P<quarter>[1-4])(?:季度?|분기)?",
        rf"Q(?P<quarter>[1-4])[-/. ]*(?:FY)?{ANY_YEAR}",
        rf"(?P<quarter>[1-4])Q[-/. ]?{ANY_YEAR}",
        rf"{YEAR}[-/ ]?(?:W|wk|week|第?(?=\d+[周週주])) ?(?P<week>\d\d?)[周週주]?",
        rf"(?:W|wk|week) ?(?P<week>\d\d?)[-/, ]+{YEAR}",
    )
]
EPOCH = np.datetime64(0, "us")
ONE_DAY = np.timedelta64(1, "D")


def normalize_dates(cells: pd.Series) -> pd.Series:
    """Rewrite the forms that pandas doesn't read: CJK ones, and those of cameras, web servers and named time zones."""
    for pattern, replacement in ASCII_REWRITES:
        cells = cells.str.replace(pattern, replacement, regex=True)
    if not match_pattern(cells, r"(?s).*([^ -~]|\. ).*|.*\.|1\d\d[/.-].*").any():
        return cells
    cells = cells.str.normalize("NFKC").str.replace(CJK_WEEKDAY, "", regex=True)
    cells = cells.str.replace(MINGUO_YEAR, lambda year: str(int(year[1]) + 1911), regex=True)
    cells = cells.str.replace(CJK_SHORT_YEAR, lambda year: f"{19 if year[1] > '39' else 20}{year[1]}", regex=True)
    cells = cells.str.replace(CJK_TIME, lambda time: " {}:{:0>2}:{:0>2}".format(*time.groups("0")), regex=True)
    cells = rewrite_named_offsets(cells)
    cells = cells.str.replace(r"\s*[年月년월]\s*|\.\s+(?=\d+(?:\.|$| ))", "-", regex=True)
    cells = cells.str.replace(r"[日일号號]|[-.]$|(?<=\d)\.(?= )", "", regex=True)
    for words, meridiem in (("上午|오전|午前", "AM"), ("下午|오후|午後", "PM")):
        cells = cells.str.replace(rf" ?(?:{words}) ?([\d:]+)", rf" \1 {meridiem}", regex=True)
        cells = cells.str.replace(words, meridiem, regex=True)
    return cells.str.replace(r"^(\d\d?-\d\d?-)(\d)\b", r"\g<1>0\2", regex=True)


def rewrite_named_offsets(cells: pd.Series) -> pd.Series:
    """Rewrite GMT+8 as +0800. pandas would give it the opposite sign, as POSIX does."""
    if not match_pattern(cells, r".*(GMT|UTC)[-+].*").any():
        return cells
    pattern = r"(?:GMT|UTC)([-+])(\d\d?):?(\d\d)?$"
    return cells.str.replace(pattern, lambda zone: f"{zone[1]}{zone[2]:0>2}{zone[3] or '00'}", regex=True)


def parse_period(cell: str) -> float:
    """Return the first day of a year, a quarter, a month or a week, or NaN if `cell` names none."""
    match = next(filter(None, (pattern.fullmatch(cell) for pattern in PERIODS)), None)
    if not match:
        return np.nan
    parts = match.groupdict()
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 45 else 1900
    month = 3 * int(parts["quarter"]) - 2 if "quarter" in parts else int(parts.get("month", 1))
    if "month_name" in parts:
        prefix = parts["month_name"].lower()
        month = next((number for number, name in enumerate(MONTHS, 1) if name.startswith(prefix)), 0)
    try:
        first_day = date.fromisocalendar(year, int(parts["week"]), 1) if "week" in parts else date(year, month, 1)
    except ValueError:
        return np.nan
    return (first_day - date(1970, 1, 1)).days


def parse_full_dates(cells: pd.Series, order: str | None) -> np.ndarray:
    """Parse with the format that pandas guesses from the first cell, and then the cells that don't have it."""

    def convert(strings: pd.Series, **options: Any) -> np.ndarray:
        dates = pd.to_datetime(strings, "coerce", order == "dmy", order == "ymd", utc=True, **options)
        return to_days(dates.dt.tz_localize(None).to_numpy("datetime64[us]"))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        days = np.full(len(cells), np.nan) if order == "ymd" else convert(cells)  # its guess ignores `yearfirst`
        is_unparsed = np.isnan(days)
        if is_unparsed.any():
            days[is_unparsed] = convert(cells[is_unparsed], format="mixed")
    return days


def to_days(dates: np.ndarray) -> np.ndarray:
    return (dates.astype("datetime64[us]") - EPOCH) / ONE_DAY


def parse_utc_offsets(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each date's offset from UTC in days, and as text such as +09:00. A date without one gets 0 and ""."""
    parts = cells.str.extract(ZONE).astype(object).fillna("")
    hours = parts["hours"].replace("", "0")
    minutes = parts["minutes"].replace("", "0")
    days = np.where(parts["sign"] == "-", -1, 1) * (hours.astype(int) + minutes.astype(int) / 60).to_numpy(float) / 24
    labels = parts["sign"].replace("", "+") + hours.str.zfill(2) + ":" + minutes.str.zfill(2)
    return days, labels.where((parts["utc"] != "") | (parts["sign"] != ""), "").to_numpy(object)
