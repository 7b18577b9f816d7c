"""The baseline: for every row, split sentences, assemble, and tokenise in full.

Each function takes a finished row, and gives one that makes a text of the same kind and size in
upstream's way. Sizing the haystack and writing the rows are not charged to the baseline.
"""

import random
import string
import uuid
from collections.abc import Callable

from nltk.tokenize.punkt import PunktSentenceTokenizer

from longneedle.core.rows import Row

Assemble = Callable[[], list[str]]


def _planted(row: Row, pieces: list[str], separator: str) -> list[str]:
    for needle in row.needles:
        pieces.insert(random.randrange(len(pieces)), needle.text)
    before, _, after = row.split_context()
    return [before + separator.join(pieces) + after]


def prose(row: Row) -> Assemble:
    words, splitter = row.split_context()[1].split(" "), PunktSentenceTokenizer()
    return lambda: _planted(row, splitter.tokenize(" ".join(words)), " ")


def noise(row: Row) -> Assemble:
    lines = row.split_context()[1].split("\n")
    return lambda: _planted(row, list(lines), "\n")


def needles(row: Row) -> Assemble:
    lines = row.split_context()[1].split("\n")
    opening = " ".join(lines[0].split()[:-3])
    keys = [line.split()[-3] for line in lines]

    def line() -> str:
        if len(row.answers[0]) == 7:
            return f"{opening} {random.choice(keys)} as {random.randint(10**6, 10**7 - 1)}."
        key, value = (uuid.UUID(int=random.getrandbits(128), version=4) for _ in range(2))
        return f"{opening} {key} as {value}."

    return lambda: _planted(row, [line() for _ in lines], "\n")


def common_words(row: Row) -> Assemble:
    listed = row.split_context()[1].split(" ")[1::2]
    vocabulary = sorted(set(listed))

    def assemble() -> list[str]:
        words = random.sample(vocabulary, len(vocabulary)) * 3
        random.shuffle(words)
        return _planted(row, [f"{n}. {word}" for n, word in enumerate(words, 1)], " ")

    return assemble


def frequent_words(row: Row) -> Assemble:
    dots = row.split_context()[1].count("...")

    def assemble() -> list[str]:
        size = (row.target_tokens or 0) // 50
        codes = ["".join(random.choices(string.ascii_lowercase, k=6)) for _ in range(size)]
        words = [w for k, code in enumerate(["...", *codes], 1) for w in [code] * (dots // k**2)]
        random.shuffle(words)
        return _planted(row, words, " ")

    return assemble


def documents(row: Row) -> Assemble:
    texts = [text.partition("\n")[2] for text in row.split_context()[1].split("\n\nPassage ")]

    def assemble() -> list[str]:
        drawn = random.sample(texts, len(texts))
        return _planted(row, [f"Passage {n}:\n{text}" for n, text in enumerate(drawn, 1)], "\n\n")

    return assemble


def as_stored(row: Row) -> Assemble:
    """For chats and conversations, where tokenising is all there is to charge."""
    return lambda: [message["content"] for message in row.messages]
