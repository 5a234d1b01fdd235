"""`data=tagged`: a token on each line with its tag last, and blank lines between sentences."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np

from trainer.data.io.table import BINARY_SUFFIXES
from trainer.data.io.text import remove_cell_quotes
from trainer.data.reading import Purpose, Reading
from trainer.data.storage import Split, checksum
from trainer.data.text.sentences import WordSource, in_parts, lengths
from trainer.errors import UsageError
from trainer.schema import Columns, Label, Schema, Tags, Target, Text, objects
from trainer.schema.tokens import UNSPACED, WORDS, fold_text

SUFFIXES = (".conll", ".conllu", ".bio", ".iob", ".bmes")
CONLLU_LINE = re.compile(r"1(\t[^\t]+){9}")


class Conll(WordSource):
    """A row's name is its list of words, as they were written."""

    gives = "tagged"

    def read_all(self, reading: Reading) -> Columns:
        whole = super().read_all(reading)
        sample = [word for words in whole.inputs["tokens"][:2000] for word in words if word.strip()]
        reading.layout["fine"] = sum(len(WORDS.findall(word)) == 1 for word in sample) > 0.995 * len(sample)
        self.note_cut(lengths(whole), reading)
        return whole

    def read_file(self, path: Path, reading: Reading) -> Iterator[Columns]:
        if not reading.labelled and not self._looks_tagged(path, reading):
            yield from super().read_file(path, reading)
            return
        lines, count = remove_cell_quotes(self.lines(path, reading)), 0
        is_conllu = reading.layout.get("reads_conllu", True) and self._is_conllu(path, reading)
        found = conllu_sentences(lines, path.name) if is_conllu else sentences_in(lines, path.name, reading.labelled)
        for some in in_parts(found, reading):
            words, tags = (objects([[pair[side] for pair in sentence] for sentence in some]) for side in (0, 1))
            columns = _of_words(Columns({"tokens": words}, {"tag": tags}), words)
            if not reading.labelled:
                columns.shown["text"] = objects([" ".join(sentence) for sentence in words])
            elif reading.targets:
                known = set(reading.targets[0].classes)
                for row, unknown in enumerate(set(sentence) - known for sentence in tags):
                    if unknown:
                        columns.problems[row], columns.failed[row] = f"the unknown tag {min(unknown)}", True
            count += len(some)
            yield replace(columns, places=objects([f"sentence {count - len(some) + n + 1}" for n in range(len(some))]))
        if count < {"train": 2, "score": 1, "predict": 0}[reading.purpose]:
            raise UsageError(f"{path.name} holds {count} sentences. Put a blank line between one and the next.")

    def _is_conllu(self, path: Path, reading: Reading) -> bool:
        return any(map(CONLLU_LINE.fullmatch, islice(self.lines(path, reading), 200)))

    def _looks_tagged(self, path: Path, reading: Reading) -> bool:
        """Return whether a file has a token on each line, and not a sentence."""
        if path.suffix.lower() in BINARY_SUFFIXES:
            return False
        ends = [parts[-1] for line in islice(self.lines(path, reading), 200) if (parts := line.split())]
        if self._is_conllu(path, reading):
            return True
        return path.suffix.lower() in SUFFIXES or sum(end in reading.targets[0].classes for end in ends) > len(ends) / 2

    def tokenised(self, columns: Columns, reading: Reading) -> Columns:
        field, fine = reading.inputs["tokens"], reading.layout["fine"]
        return _of_words(columns, objects([split_for_tagging(text, field, fine) for text in columns.inputs["tokens"]]))

    def strata(self, whole: Columns) -> np.ndarray:
        return np.zeros(len(whole))

    def fit_targets(self, train: Columns, whole: Columns, reading: Reading) -> tuple[Target, ...]:
        """Take the tags of all files. One that only validation or test has is never predicted, and counts as missed."""
        classes = Label.fit("the last column", chain.from_iterable(whole.targets["tag"])).classes
        return (Tags("tag", float(lengths(train).clip(max=reading.inputs["tokens"].max_length).mean()), classes),)

    def store(self, columns: Columns, schema: Schema, purpose: Purpose) -> Split:
        """Cut long sentences for training only."""
        most = schema.input.max_length if purpose == "train" else int(lengths(columns).max()) + 1
        cut = {name: objects([tags[:most] for tags in values]) for name, values in columns.targets.items()}
        schema = replace(schema, inputs={"tokens": replace(schema.input, max_length=most)})
        return super().store(replace(columns, targets=cut), schema, purpose)

    def identity(self, whole: Columns, schema: Schema, test: Split) -> int:
        return checksum(map(" ".join, chain(whole.inputs["tokens"], whole.targets["tag"])))


def _of_words(columns: Columns, words: np.ndarray) -> Columns:
    columns.names, columns.inputs["tokens"] = words, objects([list(map(fold_text, sentence)) for sentence in words])
    columns.fail(lengths(columns) == 0, "no text")
    return columns


def sentences_in(lines: Iterable[str], name: str, tags: bool = True) -> Iterator[list[tuple[str, str]]]:
    """Yield each sentence as tokens with their tags, which may be missing unless `tags` are needed."""
    sentence: list[tuple[str, str]] = []
    for number, line in enumerate(chain(lines, [""]), 1):
        parts = line.split()
        if not parts or parts[0] == "-DOCSTART-":
            if sentence:
                yield sentence
            sentence = []
        elif line.startswith("# ") and not sentence and ("=" in line or len(parts) > 4):
            continue  # a comment before a sentence
        elif len(parts) == 1 and line[0].isspace():  # the token is itself a space, as in files of Chinese characters
            sentence.append((" ", parts[0]))
        elif len(parts) > 1 or not tags:
            sentence.append((parts[0], parts[-1]))
        else:
            raise UsageError(f"{name}, line {number}: '{line[:40]}' needs a token and then its tag.")


def conllu_sentences(lines: Iterable[str], name: str) -> Iterator[list[tuple[str, str]]]:
    """Yield each sentence as words with their universal parts of speech, without ranges and empty nodes."""
    import conllu

    for filled, block in groupby(enumerate(lines, 1), lambda numbered: bool(numbered[1].strip())):
        numbers, texts = zip(*block, strict=True)
        try:
            parsed = conllu.parse("\n".join(texts), fields=("id", "form", "lemma", "upos")) if filled else []
            words = [(one["form"], one["upos"]) for tokens in parsed for one in tokens if isinstance(one["id"], int)]
            if not all(form and tag for form, tag in words):
                raise conllu.exceptions.ParseException("A word needs its form and its part of speech.")
        except (conllu.exceptions.ParseException, KeyError) as error:
            raise UsageError(f"{name}, the sentence at line {numbers[0]}: this is not CoNLL-U. {error}") from None
        if words:
            yield words


def split_for_tagging(text: str, field: Text, fine: bool) -> list[str]:
    """Cut a sentence as the training file's were: at spaces, and within a `fine` file's words at every mark too."""
    pieces, tokens = text.split(), []
    for piece in pieces:
        if field.knows(fold_text(piece)):
            tokens.append(piece)
        elif fine:
            tokens += WORDS.findall(piece)
        elif len(pieces) == 1 and re.search(f"[{UNSPACED}]", piece):  # the longest known word, else the shortest
            parts = WORDS.findall(piece)
            while parts:
                ends = range(min(len(parts), 8), 1, -1)
                end = next((end for end in ends if field.knows(fold_text("".join(parts[:end])))), 1)
                tokens, parts = [*tokens, "".join(parts[:end])], parts[end:]
        else:
            tokens += filter(None, re.split(r"([,.!?;:]$)", piece))
    return tokens
