"""Ways to answer a row without doing its task. Each picks a passage of the context."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import chain, pairwise

from longneedle.core.rows import Row
from longneedle.render.drawn_rows import content_of
from longneedle.text.sentences import line_ends, sentence_ends

EDGE_SHARE = 0.1
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
_WRAPPED = re.compile(r"[a-z,]\n[a-z]")  # A line break inside a sentence.
_LONE_BREAK = re.compile(r"(?<!\n)\n(?!\n)")
_BETWEEN_LONE_BREAKS = re.compile(r"(?<=[^\n]\n)[^\n]+(?=\n[^\n])")
_FULL_NAME = re.compile(r"(?=\b([A-Z][a-z]+ [A-Z][a-z]+(?:-[A-Z][a-z]+)?)\b)")


class Reading:
    """A row's context as sentences, or as messages if it is a chat."""

    def __init__(self, row: Row) -> None:
        content = content_of(row)
        self.row, self.context = row, content.context
        self.question = f"{content.preamble} {content.question}"
        if not row.context_span:
            self.sentences = [message["content"] for message in row.messages[:-1]] or [""]
            return
        ends = sentence_ends(self.context)
        if content.segments:
            ends = content.segments.end
        elif len(lines := line_ends(self.context)) > 1 and not _WRAPPED.search(self.context):
            ends = sorted({*ends, *lines})
        self.sentences = [self.context[a:b].strip() for a, b in pairwise([0, *ends])] or [""]

    @cached_property
    def words(self) -> list[list[str]]:
        return [_WORD.findall(sentence) for sentence in self.sentences]

    @cached_property
    def lowered(self) -> list[list[str]]:
        return [[word.lower() for word in words] for words in self.words]

    @property
    def picks(self) -> int:
        """A shortcut may take as many sentences as the row has targets."""
        return max(min(len(self.row.targets), len(self.sentences) // 10), 1)

    def best(self, weights: Iterable[float]) -> str:
        ranked = list(weights)
        chosen = nlargest(self.picks, range(len(ranked)), key=ranked.__getitem__)
        return " ".join(self.sentences[index] for index in chosen)


def _rarity(items: Sequence[Sequence[object]], mean: bool) -> list[float]:
    counts = Counter(chain.from_iterable(items))
    return [sum(1 / counts[x] for x in own) / (len(own) + 1 if mean else 1) for own in items]


def odd_sentence(text: Reading) -> str:
    """the sentence with the rarest capitalised words or digits"""
    marked = [[w for w in words if w[0].isupper() or w[0].isdigit()] for words in text.words]
    return text.best(_rarity(marked, mean=False))


def rare_words(text: Reading) -> str:
    """the sentence whose words are rarest"""
    return text.best(_rarity(text.lowered, mean=True))


def new_phrases(text: Reading) -> str:
    """the sentence whose pairs of words are rarest"""
    return text.best(_rarity([list(pairwise(words)) for words in text.lowered], mean=True))


def own_line(text: Reading) -> str:
    """a sentence that single line breaks set apart"""
    lines = set(_BETWEEN_LONE_BREAKS.findall(text.context))
    endings = {
        text.context[max(m.start() - 8, 0) : m.start()] for m in _LONE_BREAK.finditer(text.context)
    }
    return text.best(
        (sentence in lines) + (sentence[-8:] in endings) for sentence in text.sentences
    )


def shared_words(text: Reading) -> str:
    """the sentence that shares most words with the question, rare ones counting more"""
    asked = set(_WORD.findall(text.question.lower()))
    return text.best(
        _rarity([sorted(asked.intersection(words)) for words in text.lowered], mean=False)
    )


def lone_name(text: Reading) -> str:
    """a full name that occurs in only one of several needles, and not in the question"""
    names = Counter(name for n in text.row.needles for name in _FULL_NAME.findall(n.text))
    lone = [name for name in names if names[name] == 1 and name not in text.question]
    return lone[0] if lone and len(text.row.needles) > 1 else ""


def start_only(text: Reading) -> str:
    """the first tenth of the context"""
    return text.context[: int(len(text.context) * EDGE_SHARE)]


def end_only(text: Reading) -> str:
    """the last tenth of the context"""
    return text.context[len(text.context) - int(len(text.context) * EDGE_SHARE) :]


SENTENCE_RULES: list[Callable[[Reading], str]] = [
    odd_sentence,
    rare_words,
    new_phrases,
    own_line,
    shared_words,
    lone_name,
]
EDGE_RULES: list[Callable[[Reading], str]] = [start_only, end_only]
