"""Cuts text into tokens, in any script and with no setting."""

import heapq
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import pairwise

HAN, KANA, HANGUL = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f", "\u3040-\u30ff", "\uac00-\ud7af"
SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # part of a word, though not \w
# A character of these scripts is a token by itself, since spaces don't mark their words, or mark too long ones.
UNSPACED = HAN + KANA + HANGUL + SOUTHEAST_ASIAN
WORD = rf"(?:[^\W{UNSPACED}]|[{MARKS}])+|\S"
WORDS, SPELLED = re.compile(WORD), re.compile(rf" ?(?:{WORD})|\s")
ASCII_WORDS = re.compile(r"[a-z0-9_]+|\S")  # the same for lower-case ASCII, and twice as fast
LONGEST_PIECE = 24


def fold_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def words(text: str) -> list[str]:
    """Cut text into words and marks for reading. Letter case, width and spacing are dropped."""
    return ASCII_WORDS.findall(text.lower()) if text.isascii() else WORDS.findall(fold_text(text))


def spelled(text: str) -> list[str]:
    """Cut text into words for writing. A word keeps the space before it, so joining them gives the text."""
    return SPELLED.findall(text)


def trigrams(word: str) -> list[str]:
    marked = f"#{word}#"
    return [marked[start : start + 3] for start in range(len(word))]


def learn_pieces(counts: Counter[str], size: int) -> list[str]:
    """Return the characters, then merges of the most common neighbours, up to `size` pieces (Sennrich et al., 2016)."""
    spellings, weights = [list(word) for word in counts], list(counts.values())
    pieces = dict.fromkeys(sorted({character for word in counts for character in word}))
    pairs: Counter[tuple[str, str]] = Counter()
    holders = defaultdict(set)

    def count(index: int, sign: int) -> set[tuple[str, str]]:
        for pair in pairwise(spellings[index]):
            pairs[pair] += sign * weights[index]
            holders[pair].add(index)
        return set(pairwise(spellings[index]))

    for index in range(len(spellings)):
        count(index, 1)
    queue = sorted((-number, pair) for pair, number in pairs.items())
    while queue and len(pieces) < size and queue[0][0] <= -2:
        number, pair = heapq.heappop(queue)
        if -number != pairs[pair] or len("".join(pair)) > LONGEST_PIECE:  # an outdated entry
            continue
        pieces["".join(pair)], touched = None, set()
        for index in holders.pop(pair):
            touched |= count(index, -1)
            spellings[index] = _merged(spellings[index], pair)
            touched |= count(index, 1)
        for changed in touched:
            heapq.heappush(queue, (-pairs[changed], changed))
    return list(pieces)


def _merged(parts: list[str], pair: tuple[str, str]) -> list[str]:
    merged: list[str] = []
    for part in parts:
        if merged and (merged[-1], part) == pair:
            merged[-1] += part
        else:
            merged.append(part)
    return merged


def split_into(word: str, pieces: Container[str]) -> Iterator[str]:
    """Cut a word into pieces, the longest first. An unknown character is a piece of its own."""
    start = 0
    while start < len(word):
        ends = range(min(len(word), start + LONGEST_PIECE), start, -1)
        end = next((end for end in ends if word[start:end] in pieces), start + 1)
        yield word[start:end]
        start = end


def joined(words: list[str]) -> str:
    """Put words together again, with spaces where their script has them."""
    return re.sub(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])", "", " ".join(words))
