"""Names that people type: of columns, categories and classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping


def fold(name: str) -> str:
    """Drop case, width, spacing, a full stop and a .0, which differ by accident. A code such as Aa keeps its case."""
    plain = re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(unicodedata.normalize("NFKC", name).split()))
    return plain.casefold().removesuffix(".") if len(plain) > 2 or plain.lower() == "no" else plain


def usual_spellings(names: Iterable[str] | Mapping[str, int], apart_if_common: bool = False) -> dict[str, str]:
    """Map each name to the most common spelling of it.

    Spellings that are all common and differ in case are codes, and stay apart: always if `apart_if_common`, and else if
    one is cased as no word is, like AaBb, or if nothing else would be left to tell the names apart.
    """
    families: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for name, count in Counter(names).most_common():
        families[fold(name)].append((name, count))
    usual: dict[str, str] = {}
    for family in families.values():
        first, most = family[0]
        common = [name for name, count in family if count >= max(5, most / 5) and name.lower() == first.lower()]
        odd_case = any(name not in (name.lower(), name.upper(), name.title(), name.capitalize()) for name in common)
        apart = common if apart_if_common or odd_case or len(families.keys() - {""}) == 1 else []
        usual |= {name: name if name in apart else first for name, _ in family}
    return usual
