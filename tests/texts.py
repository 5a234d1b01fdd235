"""Small files of each text format, each with something to learn."""

import random
from pathlib import Path

CITIES = ["台北", "東京", "Oslo", "Lima", "Pune", "Kyiv"]
FILLERS = ["please", "i", "want", "a", "cheap", "flight", "today", "我要", "機票"]


def reviews(draw):
    def line():
        label = draw.choice(["good", "bad"])
        return (
            f"{' '.join(draw.choices(FILLERS, k=draw.randint(1, 8)))} {'好吃' if label == 'good' else '難吃'},{label}"
        )

    return "review,label\n" + "\n".join(line() for _ in range(300))


def flights(draw):
    def sentence():
        parts = [
            f"{word} O\n{draw.choice(CITIES)} B-{slot}" for word, slot in (("to", "destination"), ("from", "origin"))
        ]
        parts += [f"{word} O" for word in draw.sample(FILLERS, 3)]
        return "\n".join(draw.sample(parts, len(parts)))

    return "\n\n".join(sentence() for _ in range(300))


def song(_):
    return "the cat sat on the mat.\n小貓坐在地毯上。\n" * 200


def reversals(draw):
    sources = (draw.choices("abcdef天地", k=draw.randint(2, 6)) for _ in range(1500))
    return "\n".join(f"{' '.join(letters)}\t{' '.join(reversed(letters))}" for letters in sources)


FORMATS = {"text": reviews, "tagged": flights, "corpus": song, "pairs": reversals}


def write_text(kind):
    Path("data.txt").write_text(FORMATS[kind](random.Random(0)), "utf-8")
    return f"data={kind}", "data.path=data.txt"
