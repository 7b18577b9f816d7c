"""Whether a reply commits to one answer. The `evaluate` module `reward` carries a copy of this.

Upstream's metrics let a list of candidates through, and an echo of the prompt. The rules here read
only a row's short columns, so that `score` and the reward judge a reply alike.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .boxed import last_boxed
from .candidates import Sayable, offers_only, word_set
from .contains import contains_all
from .mrcr_v2 import MARK_LENGTH
from .node_sets import listed_nodes

_MARKS_OF_AN_ANSWER = ("answer:", "answer is", "answer**:", "答案是", "答案：")
# A reply may have so many characters besides its answers, and more for each further answer.
_ROOM_AROUND_AN_ANSWER = 500
_ROOM_A_FURTHER_ANSWER = 150
# A copy is at least this share of the shortest text that could be asked for, and at most this
# multiple of the longest. The metric gives any short sentence up to a fifth of the score.
_SHORTEST_COPY = 0.6
_LONGEST_COPY = 1.4
_ROOM_AROUND_A_COPY = 150
# A list of nodes may have twice as many as are right, and this many more.
_SPARE_NODES = 2


class Asked(NamedTuple):
    """What the rules know of a row."""

    answers: Sequence[str]
    options: Mapping[str, Any]
    question: str = ""  # Only some suites have it as a column.
    answer_prefix: str = ""
    targets: Sequence[str] = ()
    distractors: Sequence[str] = ()


def commits(metric: str, answer: str, row: Asked) -> bool:
    """`answer` is a reply without its reasoning."""
    return _RULES.get(metric, _is_short)(answer, row)


def _after_the_question(answer: str, row: Asked) -> str:
    question = row.question.strip()
    if question:
        return answer.rpartition(question)[2]
    return answer


def _endings(answer: str, row: Asked) -> list[str]:
    """The short parts of a reply that may be its answer: all of it, or what follows a preamble.

    Each is an ending of the reply, so a reply gains nothing by putting a candidate in each.
    """
    answer = _after_the_question(answer, row)
    most = _most_characters(row)
    endings = [answer]
    _, colon, after_a_colon = answer.replace("：", ":").partition(":")
    if colon:
        endings.append(after_a_colon)
    tail = answer[-most:]
    start = max(map(tail.lower().rfind, _MARKS_OF_AN_ANSWER))
    if start >= 0:
        endings.append(tail[start:])
    return [ending for ending in endings if len(ending) <= most]


def _most_characters(row: Asked) -> int:
    further = _ROOM_A_FURTHER_ANSWER * max(len(row.answers) - 1, 0)
    return _ROOM_AROUND_AN_ANSWER + further + 2 * sum(map(len, row.answers))


def _is_short(answer: str, row: Asked) -> bool:
    """A reply that ends with its question has echoed it."""
    says_more = bool(_after_the_question(answer, row).strip())
    return says_more and len(answer) <= _most_characters(row)


def _offers_at_most(count: int, answer: str, row: Asked) -> bool:
    endings = _endings(answer, row)
    if not endings:
        return False
    options = {**row.options, "strip_reasoning": False}
    given = [gold for gold in row.answers if contains_all(answer, gold, **options)]
    if answer.strip(" .\n") in given:
        return True
    sayable = Sayable.of(f"{row.question} {row.answer_prefix}", row.targets, row.distractors)
    if count == 1:  # One right answer may hold another, as "the Broncos" holds "Broncos".
        given = sorted(given, key=len)[-1:]
        sayable.known.update(word_set(row.answers))
    return any(offers_only(ending, given, count - len(given), sayable) for ending in endings)


def _offers_one(answer: str, row: Asked) -> bool:
    return _offers_at_most(1, answer, row)


def _offers_one_for_each(answer: str, row: Asked) -> bool:
    return _offers_at_most(len(row.answers), answer, row)


def _has_one_box(answer: str, row: Asked) -> bool:
    """A box may be repeated, and the empty one of the prompt may be quoted."""
    boxes = (last_boxed(f"\\boxed{rest}") or "" for rest in answer.split("\\boxed")[1:])
    contents = {re.sub(r"\\[a-z]+|\W", "", box) for box in boxes}
    return len(contents - {""}) <= 1


def _has_one_list(answer: str, row: Asked) -> bool:
    lists = [listed_nodes(line) for line in answer.split("\n")]
    distinct = {frozenset(nodes) for nodes in lists if nodes is not None}
    most_nodes = 2 * len(row.answers) + _SPARE_NODES
    return len(distinct) <= 1 and all(len(nodes) <= most_nodes for nodes in distinct)


def _is_one_copy(answer: str, row: Asked) -> bool:
    sizes = list(map(len, [*row.answers, *row.distractors]))
    most = _LONGEST_COPY * max(sizes) + _ROOM_AROUND_A_COPY
    return _SHORTEST_COPY * min(sizes) <= len(answer) <= most


def _is_one_copy_behind_its_mark(answer: str, row: Asked) -> bool:
    """MRCR v2 documents that a reply starts with the mark, though its code takes it anywhere."""
    marks = tuple(gold.strip()[:MARK_LENGTH] for gold in row.answers)
    return answer.lstrip().startswith(marks) and _is_one_copy(answer, row)


def _names_one_label(answer: str, row: Asked) -> bool:
    """The metric fails a second label in the first sentence, which leaves bare ones after it."""
    sentences = [sentence.split() for sentence in answer.split(".") if sentence.strip()]
    if not sentences:
        return _is_short(answer, row)
    first, *later = sentences
    bare = [words for words in later if len(words) == len(first) == 1 and words != first]
    return not bare and _is_short(answer, row)


_RULES: dict[str, Callable[[str, Asked], bool]] = {
    "babilong_match": _names_one_label,
    "boxed_match": _has_one_box,
    "contains_all": _offers_one_for_each,
    "contains_all_cased": _offers_one_for_each,
    "contains_any": _offers_one,
    "contains_any_cased": _offers_one,
    "contains_word": _offers_one,
    "mrcr_score": _is_one_copy,
    "mrcr_v2_score": _is_one_copy_behind_its_mark,
    "set_f1": _has_one_list,
}
