"""Names of time columns and of months in common languages. Column names match as whole words."""

import re

from trainer.data.tabular.column_names import is_date_name, split_words
from trainer.data.timeseries.spec import TimePart

PART_WORDS: dict[TimePart, str] = {
    "year": "year|yr|yyyy|fy|jahr|année|annee|año|ano|anno|jaar|år|rok|год|年[份度]?|연도|년도?",
    "quarter": "quarter|qtr|quartal|trimestre|kwartaal|квартал|季度|四半期|분기",
    "month": "month|mo|mon|mnth|mm|monat|mois|mes|mês|mese|maand|månad|месяц|月份?|월",
    "week": "week|wk|ww|woche|kalenderwoche|kw|semaine|semana|settimana|vecka|неделя|[周週]次?|주차?",
    "day": "day|dd|tag|jour|día|dia|giorno|dag|день|日|일",
    "clock": "hour|hr|hh|stunde|uhrzeit|heure|hora|ora|uur|час|小?[时時][间間刻段]?|시[간각]?대?",
    "counter": "time|timestamp|t|step|timestep|period|periode|période|periodo|período|zeit|temps|tiempo|период",
    "date": "date|datetime|ds|datum|fecha|дата|日期|日付|날짜|일자",
}
FILLER_WORDS = {"no", "nr", "num", "number", "#", "index", "idx", "id", "name", "s", "sec", "ms"}
RELATION_WORDS = {"per", "to", "since", "until", "last", "previous", "prev", "next", "pro", "par", "por"}
CYCLE_WORDS = {"weekday", "dow", "dayofweek", "wochentag", "season", "shift", "minute", "星期", "曜日", "요일"}
# In German, French, Spanish, Italian, Portuguese and Dutch. The date parser knows the English ones.
MONTH_PATTERNS = [
    "j[aä]n(uar|ner|v|vier|eiro|uari)?|ene(ro)?|gen(naio)?",
    "feb(ruar|rero|braio|ruari)?|f[eé]v(r|rier|ereiro)?",
    "m[aä]r(z|s|zo|ço)?|mrz|maart|mrt",
    "a[pbv]r(il|ile)?",
    "ma[iy]o?|mag(gio)?|mei",
    "jun(i|io|ho)?|juin|giu(gno)?",
    "jul(i|io|ho)?|juil(let)?|lug(lio)?",
    "aug(ust|ustus)?|ao[uû]t|ago(sto)?",
    "se[pt](t|tember|tembre|tiembre|embro)?",
    "o[ckut]t(ober|obre|ubre|ubro)?",
    "nov(ember|embre|iembre|embro)?",
    "d[eéi][cz](ember|embre|iembre|embro)?",
]


def get_time_part(name: str) -> TimePart | None:
    """Return what `name` says a column holds: a month for `order_month`, and None for `sales_per_month`."""
    words = [word for word in split_words(name) if word not in FILLER_WORDS]
    if not words or RELATION_WORDS & set(words) or words[-3:] == ["day", "of", "week"]:
        return None
    word = words[-3] if len(words) > 2 and words[-2] == "of" else words[-1]
    if len(word) <= 2 and word.isascii() and word != "hr" and len(words) > 1:  # a unit, as in rain_mm
        return None
    return next((part for part, pattern in PART_WORDS.items() if re.fullmatch(pattern, word)), None)


def is_bare_time_name(name: str) -> bool:
    """Return whether `name` is a time word alone, as `time` and `week_no` are and `lead_time` is not."""
    return len(set(split_words(name)) - FILLER_WORDS) == 1 and get_time_part(name) is not None


def is_calendar_name(name: str) -> bool:
    """Return whether `name` fits a time or a position in a cycle, which tells no series apart."""
    words = split_words(name)
    is_cycle = bool(CYCLE_WORDS & set(words[-1:])) or words[-3:] == ["day", "of", "week"]
    return is_cycle or get_time_part(name) is not None or is_date_name(name)


def translate_month(cell: str) -> str:
    """Return the number of the month that `cell` names in one of MONTH_PATTERNS' languages, or else `cell`."""
    word = cell.lower().removesuffix(".")
    return next((str(number) for number, pattern in enumerate(MONTH_PATTERNS, 1) if re.fullmatch(pattern, word)), cell)
