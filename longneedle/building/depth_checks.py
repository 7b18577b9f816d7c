"""Whether a row's needles lie where its depths say."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from longneedle.core.rows import Row
from longneedle.render.drawn_rows import content_of
from longneedle.text.budget import SLACK
from longneedle.text.needle_places import needle_places
from longneedle.text.sentences import sentence_ends
from longneedle.text.tokenizer import Tokenizer

_TOLERANCE = 0.01
_TOKENS_A_JOIN = 3
_WINDOW = 1500  # Characters around a needle, more than the longest sentence.


def depth_problems(row: Row, tokenizer: Tokenizer | None, slack: int) -> Iterator[str]:
    claimed = [needle.depth for needle in row.needles if needle.depth is not None]
    if not claimed or not tokenizer or not row.n_tokens:
        if row.depth is not None and row.needles:
            yield "it has a depth, and its needles have none"
        return
    if len(claimed) < len(row.needles):
        yield "one of its needles lacks a depth"
        return
    content = content_of(row)
    order = sorted(range(len(claimed)), key=content.needles.__getitem__)
    edges = [0, *(edge for n in order for edge in content.needles[n]), len(content.context)]
    gaps = [content.context[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    filler = sum(map(len, gaps))
    tokens = max(row.n_tokens * filler / sum(len(m["content"]) for m in row.messages), 1)
    # In a list of whole items, depths are counted over items, of which the needles are some.
    in_items = slack > SLACK
    tolerance = _TOLERANCE + (slack * in_items + _TOKENS_A_JOIN) * (len(claimed) + 1) / tokens

    def stray(measure: Callable[[str], int]) -> str | None:
        for index, found in zip(order, _shares(gaps, measure), strict=False):
            if abs(found - claimed[index]) > tolerance:
                return f"a needle is at depth {found:.2f}, not {claimed[index]:.2f}"
        return None

    # Shares of characters nearly always agree, and save counting the tokens again.
    if stray(len) and (problem := stray(tokenizer.count)):
        yield problem
    if row.depth is not None:
        if in_items:  # Items differ in size, and their errors add up like a random walk.
            tolerance += 2 * math.sqrt(slack / tokens)
        elif not _reaches(row, tolerance):
            tolerance += _longest_step(content.context, content.needles) / max(filler, 1)
        if not _reaches(row, tolerance):
            yield f"no target needle is near its depth of {row.depth:g}"
    elif len(claimed) > 3 and len(set(claimed)) == 1 and tokens > 2000:
        yield "all its needles lie in one place"


def _shares(gaps: Sequence[str], measure: Callable[[str], int]) -> list[float]:
    totals = list(accumulate(map(measure, gaps)))
    return [total / max(totals[-1], 1) for total in totals]


def _reaches(row: Row, tolerance: float) -> bool:
    asked = row.depth or 0.0
    return any(abs((needle.depth or 0.0) - asked) <= tolerance for needle in row.targets)


def _longest_step(context: str, needles: Sequence[tuple[int, int]]) -> int:
    """A needle moves to the nearest sentence or line end, so it can miss by the longest near it."""
    longest = 0
    for start, end in needles[:100]:
        around = context[max(start - _WINDOW, 0) : end + _WINDOW]
        if context[max(start - 1, 0) : start] in ("", "\n") and len(set(around.split("\n"))) < 20:
            longest = max(longest, *map(len, around.split("\n")))  # One line, repeated.
        for ends in (sentence_ends(around), needle_places(around)):
            longest = max(longest, *(b - a for a, b in pairwise([0, *ends])))
    return longest
