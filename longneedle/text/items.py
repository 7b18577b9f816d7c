"""Filler made of whole items, each counted once, and fitted to a budget by their number."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from longneedle.core.sampler import Indices
from longneedle.text.budget import SLACK, too_short
from longneedle.text.prompt import Counted, Needle, Part, share
from longneedle.text.tokenizer import Tokenizer

T = TypeVar("T")
_JOIN_TOKENS = 8  # What a join may add to an item, where counts do not add up exactly.
_LONGEST_PADDED = 32


class _Texts:
    """Joins labels and units. Short ones are gathered as padded bytes, which is quicker."""

    def __init__(self, labels: list[str], units: list[str]) -> None:
        self._padded = max(map(len, units)) <= _LONGEST_PADDED and "\0" not in "".join(
            units + labels
        )
        self._labels, self._units = (
            np.array(
                [text.encode() for text in texts] if self._padded else texts,
                bytes if self._padded else object,
            )
            for texts in (labels, units)
        )

    def joined(self, order: Indices, start: int, stop: int) -> str:
        pieces, labels = self._units.take(order[start:stop]), self._labels[start:stop]
        if not self._padded:
            texts = np.stack((labels, pieces), axis=1).ravel() if len(labels) else pieces
            return "".join(texts.tolist())
        if len(labels):
            pieces = np.hstack(
                [each.view(np.uint8).reshape(len(each), -1) for each in (labels, pieces)]
            )
        return pieces.tobytes().translate(None, b"\0").decode()


class ItemList:
    """Lays items out as `opening`, a number and `after_number` if that is given, and the item.

    The text is cut into units at the last space before each item, not at the separator. The cuts
    are then anchors, and any sequence of units has the sum of their counts.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        items: Sequence[str],
        separator: str,
        opening: str = "",
        after_number: str | None = None,
        most_tokens: int = 0,
    ) -> None:
        self._separator, self._opening, self._after_number = separator, opening, after_number
        tail, space, rest = (separator + opening).rpartition(" ")
        self._tail, self._carried = (tail, space + rest) if space else (rest, "")
        label_end, space, rest = (after_number or "").partition(" ")
        start = self._carried if after_number is None else space + rest
        if not start and label_end:
            start, label_end = label_end, ""
        units = [f"{start}{item}{self._tail}" for item in items]
        self.tokens = np.array([tokenizer.count(unit) for unit in units], dtype=np.int64)
        self._labels: list[str] = []
        # The tokens of the first n numbers, for as many as a list of `most_tokens` can have.
        totals, least = [0], int(self.tokens.min())
        while after_number is not None and totals[-1] + least * (len(totals) - 2) <= most_tokens:
            self._labels.append(f"{self._carried}{len(totals)}{label_end}")
            totals.append(totals[-1] + max(tokenizer.count(self._labels[-1]), 1))
        self.label_tokens = np.array(totals, dtype=np.int64)
        self._texts = _Texts(self._labels, units)
        joins = [(units, self._labels), (self._labels, units)] if self._labels else [(units, units)]
        self._exact = not tokenizer.marks_start and all(
            tokenizer.is_anchor(last, first)
            for left, right in joins
            for first in {text[:1] for text in right}
            for last in {text[-1:] for text in left}
        )

    def slack(self, items: int = 1) -> int:
        """The most that this many further items can cost."""
        label = int(np.diff(self.label_tokens).max(initial=0))
        return max(SLACK, items * (int(self.tokens.max()) + label) + _JOIN_TOKENS)

    def parts(self, order: Indices, needles: Mapping[int, Needle]) -> list[Part]:
        """The items in `order`. A needle stands in at its position, and records its depth.

        In a numbered list a needle's text is an item; otherwise it is a whole entry.
        """
        before = running_total(self.tokens[order])
        if self._labels:
            before += self.label_tokens[: len(before)]
        parts: list[Part] = []
        for previous, position in pairwise([-1, *sorted(needles), len(order)]):
            if position > previous + 1:
                parts += [*self._run(order, previous + 1, position, before), self._separator]
            if position in needles:
                if self._labels:
                    parts.append(f"{self._opening}{position + 1}{self._after_number}")
                depth = share(before[position], before[-2])
                parts += [needles[position]._replace(depth=depth), self._separator]
        return parts[:-1]

    def _run(self, order: Indices, start: int, stop: int, before: Indices) -> list[Part]:
        first = self._opening + self._texts.joined(order, start, start + 1)[len(self._carried) :]
        if stop - start == 1:
            return [first.removesuffix(self._tail)]
        middle = self._texts.joined(order, start + 1, stop - 1)
        return [
            first,
            Counted(middle, int(before[stop - 1] - before[start + 1])) if self._exact else middle,
            self._texts.joined(order, stop - 1, stop).removesuffix(self._tail),
        ]


def fit_count(
    costs: Indices,
    budget: int,
    overhead: int,
    attempt: Callable[[int], tuple[T, int]],
    tolerance: int = 0,
) -> tuple[T, int]:
    """The attempt with as many items as fit, or one within `tolerance` tokens of the budget.

    `costs[n]` estimates what `n` items add.
    """
    low, high = -1, len(costs)
    best, goal = None, budget - overhead
    while high - low > 1:
        count = min(max(int(np.searchsorted(costs, goal, "right")) - 1, low + 1), high - 1)
        result, tokens = attempt(count)
        goal = int(costs[count]) + budget - tokens
        if tokens > budget:
            high = count
            continue
        low, best = count, (result, tokens)
        if budget - tokens <= tolerance or (count + 1 < len(costs) and goal < costs[count + 1]):
            break
    if best is None:
        raise too_short(tokens - budget)
    return best


def running_total(tokens: Indices) -> Indices:
    """The sums of the first 0, 1, 2 ... values."""
    return np.concatenate(([0], np.cumsum(tokens)))


def spread(depths: Sequence[float], fillers: int) -> list[int]:
    """Distinct positions in a list of `fillers` items and one needle for each depth."""
    ranked = sorted(range(len(depths)), key=depths.__getitem__)
    positions = {index: round(depths[index] * fillers) + rank for rank, index in enumerate(ranked)}
    return [positions[index] for index in range(len(depths))]


def with_inserted(fillers: Indices, positions: Sequence[int], values: Sequence[int]) -> Indices:
    """`fillers` with each value at its position of the result."""
    order = np.empty(len(fillers) + len(positions), dtype=np.int64)
    free = np.ones(len(order), dtype=bool)
    free[list(positions)] = False
    order[free], order[list(positions)] = fillers, values
    return order
