"""`difflib.SequenceMatcher(None, a, b).ratio()`, to the bit, and several times as fast.

difflib takes the longest run of matching characters that are not "popular" in `b`, widens it over
any equal characters, and repeats on both sides. It finds that run afresh each time. Here the runs
of two or more are listed once, and single characters are looked for only where no run is left.
"""

from bisect import bisect_left
from collections import Counter
from typing import Any

import numpy as np

MatchingRun = tuple[int, int, int]  # Its start in a, its start in b, and its length.
_AUTOJUNK_FROM = 200
_MOST_PAIRS, _MOST_STEPS = 2_000_000, 8_000_000


class UpperBound(float):
    """A ratio that would take too long to find exactly."""


class _TooCostly(Exception):
    pass


def _code_points(text: str) -> Any:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32).astype(
        np.int64
    )


def _runs(a: Any, b: Any) -> list[MatchingRun]:
    """Every maximal run of two or more. A character that cannot match is negative."""
    at_a, at_b = (np.flatnonzero((text[:-1] >= 0) & (text[1:] >= 0)) for text in (a, b))
    pairs_a, pairs_b = a[at_a] << 21 | a[at_a + 1], b[at_b] << 21 | b[at_b + 1]
    order = pairs_b.argsort()
    first = pairs_b[order].searchsorted(pairs_a)
    counts = pairs_b[order].searchsorted(pairs_a, "right") - first
    total = int(counts.sum())
    if total > _MOST_PAIRS:
        raise _TooCostly
    if not total:
        return []
    i = at_a.repeat(counts)
    j = at_b[order[np.arange(total) + (first - counts.cumsum() + counts).repeat(counts)]]
    # Sorted by diagonal and then by place, the pairs of one run are consecutive numbers.
    keys = np.sort((j - i + len(a)) * (len(a) + 1) + i)
    starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1] + 1)))
    sizes = np.diff(starts, append=total) + 1
    diagonal, i = np.divmod(keys[starts], len(a) + 1)
    return list(zip(i.tolist(), (diagonal - len(a) + i).tolist(), sizes.tolist(), strict=True))


def _equal_length(a: str, i: int, b: str, j: int, most: int) -> int:
    size, step = 0, 1
    while step and size < most:
        step = min(step, most - size)
        if a[i + size : i + size + step] == b[j + size : j + size + step]:
            size, step = size + step, step * 2
        else:
            step //= 2
    return size


def sequence_ratio(a: str, b: str) -> float:
    """An `UpperBound` if `a` is so long and repetitive that the exact ratio would take minutes."""
    if a == b:
        return 1.0
    if not a or not b:
        return 0.0
    total = len(a) + len(b)
    try:
        return 2.0 * _matched(_shortened_repeats(a, 2 * len(b) + 2), b) / total
    except _TooCostly:
        return UpperBound(2.0 * (Counter(a) & Counter(b)).total() / total)


def _shortened_repeats(text: str, most: int) -> str:
    """Matches use up at most `len(b)` of a repeated character from each end, so more is idle."""
    if len(text) <= most:
        return text
    codes = _code_points(text)
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    places = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
    return codes[places < most].astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _matched(a: str, b: str) -> int:
    codes_a, codes_b = _code_points(a), _code_points(b)
    alphabet, counts = np.unique(codes_b, return_counts=True)
    rare = alphabet[counts <= len(b) // 100 + 1] if len(b) >= _AUTOJUNK_FROM else alphabet
    is_rare = np.zeros(max(codes_a.max(), alphabet[-1]) + 1, dtype=bool)
    is_rare[rare] = True
    rare_in_a = is_rare[codes_a]
    singles = np.flatnonzero(rare_in_a).tolist()
    runs = _runs(np.where(rare_in_a, codes_a, -1), np.where(is_rare[codes_b], codes_b, -1))
    reversed_a, reversed_b = a[::-1], b[::-1]
    matched = steps = 0
    regions = [(0, len(a), 0, len(b), runs)]
    while regions:
        a_low, a_high, b_low, b_high, runs = regions.pop()
        if (steps := steps + len(runs)) > _MOST_STEPS:
            raise _TooCostly
        runs = _inside(runs, a_low, a_high, b_low, b_high)
        i, j, size = a_low, b_low, 0
        if runs:
            i, j, size = min(runs, key=lambda run: (-run[2], run[0], run[1]))
        else:
            for index in range(bisect_left(singles, a_low), bisect_left(singles, a_high)):
                if (found := b.find(a[singles[index]], b_low, b_high)) >= 0:
                    i, j, size = singles[index], found, 1
                    break
        back = _equal_length(
            reversed_a, len(a) - i, reversed_b, len(b) - j, min(i - a_low, j - b_low)
        )
        size += _equal_length(a, i + size, b, j + size, min(a_high - i, b_high - j) - size)
        if size:
            matched += back + size
            if a_low < i - back and b_low < j - back:
                regions.append((a_low, i - back, b_low, j - back, runs))
            if i + size < a_high and j + size < b_high:
                regions.append((i + size, a_high, j + size, b_high, runs))
    return matched


def _inside(
    runs: list[MatchingRun], a_low: int, a_high: int, b_low: int, b_high: int
) -> list[MatchingRun]:
    """The runs cut to a region, where two or more characters are left."""
    inside = []
    for i, j, size in runs:
        if i < a_high and j < b_high and i + size > a_low and j + size > b_low:
            skip = max(a_low - i, b_low - j, 0)
            size = min(size, a_high - i, b_high - j) - skip
            if size > 1:
                inside.append((i + skip, j + skip, size))
    return inside
