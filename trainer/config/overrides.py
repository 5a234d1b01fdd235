"""Lets overrides hold the names that people give their files, which Hydra's grammar rejects or reads as numbers."""

import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from trainer.config.catalog import GROUPS
from trainer.errors import UsageError, did_you_mean

LIST_KEYS = re.compile(r"\+*data\.(target|numbers|categories|dates|texts?|ignore|id|known)")
TEXT_KEYS = re.compile(
    rf"\+*(output|model\.start_from|data\.(root|\w*path|date|sheet|group|split_by|labels))|{LIST_KEYS.pattern}"
)
ALREADY_QUOTED = re.compile(r"""null|\[\]|\[['"].*\]|'.*'|".*"|.*\$\\?\{.*""")
WINDOWS_PATH = re.compile(r"\\\\|([A-Za-z]:|\.\.?)\\")  # whose backslashes Hydra would take for escapes
ESCAPED_COMMA = "\\,"
SWEEP_FUNCTION = re.compile(r"(choice|range|sort|shuffle|tag|glob|str|int|float)\(.*\)")
SWEEP_ITEM = re.compile(r"""(?:\[.*?\]|'.*?'|".*?")(?=,|$)|(?:\$\{.*?\}|\\,|[^,])+""")  # of a list of values to sweep


def quote(argument: str, sweep: bool = False) -> str:
    """Quote a shell `argument` of the form `key=value` for Hydra's grammar. With `sweep`, commas separate values."""
    key, equals, value = argument.partition("=")
    if not equals and not key.startswith("~"):
        raise UsageError(f"'{argument}' is not an override. Write key=value, such as model=resnet or epochs=5.")
    if key.lstrip("+") in GROUPS:
        key = key.lstrip("+")  # Hydra's users are in the habit of +experiment=
    is_text = bool(TEXT_KEYS.fullmatch(key)) and not (
        SWEEP_FUNCTION.fullmatch(value) and _is_valid_override(f"{key}={value}")
    )
    is_text = is_text or bool(WINDOWS_PATH.match(value))
    if not is_text and _is_valid_override(key + equals + value):
        return key + equals + value
    if sweep and key != "output" and (is_text or "(" not in value):
        items = [item.replace(ESCAPED_COMMA, ",") for item in SWEEP_ITEM.findall(value)]
        quoted = f"{key}={','.join(_quote_value(key, item) for item in items)}"
    else:
        quoted = f"{key}={_quote_value(key, value)}"
    if not _is_valid_override(quoted):
        raise UsageError(f"There is no setting '{key}'.{did_you_mean(key, GROUPS)}")
    return quoted


def _quote_value(key: str, value: str) -> str:
    items = re.fullmatch(r"\[([^'\"\[\]]+)\]", value)
    if items and LIST_KEYS.fullmatch(key):
        return f"[{','.join(quote_literal(item.strip()) for item in items[1].split(','))}]"
    return value if ALREADY_QUOTED.fullmatch(value) and _is_valid_override(f"{key}={value}") else quote_literal(value)


def unquote_override(override: str) -> str:
    """Return the shortest way to type an override that `quote` reads back as the same."""
    value = parse(override).value()
    plain = f"{override.partition('=')[0]}={value}"
    return plain if isinstance(value, str) and quote(plain) == override else override


def get_override_key(override: str) -> str:
    """Return the key or group of `override`, without a prefix such as `+`."""
    return override.partition("=")[0].lstrip("+~")


def quote_literal(text: str) -> str:
    """Return `text` as a quoted string in Hydra's override grammar."""
    return QuotedString(text, Quote.single).with_quotes()


def parse(override: str) -> Override:
    """Parse one quoted `override`."""
    return OverridesParser.create().parse_overrides([override])[0]


def _is_valid_override(override: str) -> bool:
    try:
        parse(override)
    except HydraException:
        return False
    return True
