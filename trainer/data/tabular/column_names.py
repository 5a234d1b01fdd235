"""What a column's name suggests. Names match as whole words, so `monthly_income` does not contain `month`."""

import re
import unicodedata

WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-zà-ÿ]+|[A-Z]|\d+|#|[^\W\d_a-zA-Z]+")
KEY_WORDS = {"id", "ids", "uuid", "guid", "key", "code", "zip", "zipcode", "postcode", "sku"}
NUMBERING_WORDS = {"no", "nr", "nbr", "num", "number", "#", "index", "idx", "serial", "seq"}
ROW_NAMES = {"row", "rownames", "rowid", "record", "obs", "case", "order", "invoice", "ticket", "unnamed 0"}
CJK_KEY = re.compile("(编号|編號|代码|代碼|邮编|郵遞區號|번호|코드|番号|[学學工考][号號]|[학사]번)$")
CJK_ID = re.compile("编号|編號|序号|序號|번호")
CJK_NUMBERING = re.compile("(序号|序號|单号|單號|[연순]번)$")
# These may also name kinds of things, such as school subjects and species, so their values must be codes.
AMBIGUOUS_PERSON_WORDS = {"subject", "animal", "device", "session", "account", "member", "client", "player", "student"}
PERSON_WORDS = AMBIGUOUS_PERSON_WORDS | {"patient", "participant", "person", "user", "customer", "employee", "subj"}
PERSON_WORDS |= {"speaker", "author", "household", "respondent", "sender", "reviewer", "child", "individual"}
CJK_PERSON_WORD = "(患者|病人|用[户戶]|客[户戶]|환자|고객|회원|사용자)"
CJK_PERSON = re.compile(
    f"{CJK_PERSON_WORD}|.*({CJK_PERSON_WORD}(编号|編號|번호| ?id)"
    "|姓名|성명|학번|(住院|病[案历歷]|门诊|門診|会员|會員|[学學工])[号號])"
)
ITEM_WORDS = {"item", "movie", "film", "product", "book", "song", "isbn", "asin", "sku"}
TIME_WORDS = {"date", "datetime", "timestamp", "time", "year", "quarter", "month", "week", "day", "hour", "period"}
SEQUENCE_WORDS = TIME_WORDS | {"t", "step", "trial", "visit", "wave", "round", "session", "rank", "age"}
SEQUENCE_WORDS |= {"epoch", "iteration", "dose", "temperature", "x", "n", "days", "position", "place"}
CJK_SEQUENCE = re.compile("排名|名次|排行|순위|등수|[天日次][数數]|年[龄齡]|나이|[温溫]度|온도|[剂劑]量")
SERIES_WORDS = {"store", "shop", "branch", "product", "item", "sku", "series", "station", "sensor", "site", "region"}
SERIES_WORDS |= {"country", "city", "ticker", "symbol", "company", "customer", "meter", "unique"}
CJK_SERIES = re.compile("门店|店铺|店鋪|商品|[产產]品|매장|지점|상품|품목")
CJK_DATE = re.compile("(日期|日付|时间|時間|年月|月份|날짜|일자|일시|년월|시점)$")


def split_words(name: str) -> list[str]:
    """Return the lowercase words of a name in any style: `userID`, `user_id` and `User Id` all give user, id."""
    return [word.lower() for word in WORD.findall(unicodedata.normalize("NFKC", name))]


def is_key_name(name: str) -> bool:
    """Return whether the name says that the column's values are identifiers, which have no magnitude."""
    words = split_words(name)
    if not words or "of" in words:  # lines_of_code
        return False
    is_joined = words[-1].endswith("id") and words[-1][:-2] in PERSON_WORDS | ITEM_WORDS | ROW_NAMES
    return words[-1] in KEY_WORDS or words[0] == "id" or is_joined or bool(CJK_KEY.search(name))


def is_id_name(name: str) -> bool:
    """Return whether the name says that the column identifies a record, so that predictions should show it."""
    return split_words(name)[-1:] in (["id"], ["index"], ["key"], ["uuid"], ["no"]) or bool(CJK_ID.search(name))


def is_numbering_name(name: str) -> bool:
    """Return whether the name fits a serial number, as `order_number` does and `number_of_orders` does not."""
    words = split_words(name)
    if not words:
        return False
    is_index = words[-1] in ("index", "idx") and len(words) > 1 and words[-2] not in ROW_NAMES  # a price index
    is_numbering = words[-1] in NUMBERING_WORDS and not is_index
    return is_numbering or " ".join(words) in ROW_NAMES or bool(CJK_NUMBERING.search(name))


def get_person_word(name: str) -> str | None:
    """Return the word for a person in `patient` or `primary_user_id`, but not in `sales_per_customer`."""
    if CJK_PERSON.fullmatch(name.lower()):
        return "person"
    words = split_words(name)
    if len(words) > 1 and words[-1] in (KEY_WORDS | NUMBERING_WORDS | {"name"}) - {"num"}:  # user_num is a count
        word = words[-2]
    elif len(words) == 1:
        word = re.sub("(id|name)$", "", words[0]) or words[0]
    else:
        return None
    return word if word in PERSON_WORDS or words == ["id"] else None


def is_item_name(name: str) -> bool:
    """Return whether the name fits something that many people choose or rate, and not a visit or a trial."""
    words = set(split_words(name))
    return not words & SEQUENCE_WORDS and (is_key_name(name) or bool(words & ITEM_WORDS))


def is_series_name(name: str) -> bool:
    """Return whether the name fits something that has its own time series, such as `store` or `sensor_id`."""
    words = [word for word in split_words(name) if word not in ("id", "no", "name", "code")]
    return bool(words and words[-1] in SERIES_WORDS) or bool(CJK_SERIES.search(name))


def is_time_name(name: str) -> bool:
    return bool(set(split_words(name)) & TIME_WORDS)


def is_sequence_name(name: str) -> bool:
    """Return whether consecutive integers under this name measure something, such as time."""
    return bool(set(split_words(name)) & SEQUENCE_WORDS or CJK_DATE.search(name) or CJK_SEQUENCE.search(name))


def is_date_name(name: str) -> bool:
    """Return whether the name says that numbers are dates, as `order_date` does and `sales_per_month` does not."""
    words = split_words(name)
    if not words or {"per", "to", "since"} & set(words):
        return False
    is_time_word = len(words) == 1 and words[0] in TIME_WORDS | {"ts", "ds", "dob", "datum", "yyyymm", "yearmonth"}
    has_date_word = bool({words[0], words[-1]} & {"date", "datetime", "timestamp"}) or words[-1] in ("at", "ts")
    return is_time_word or has_date_word or words[-2:] == ["year", "month"] or bool(CJK_DATE.search(name))
