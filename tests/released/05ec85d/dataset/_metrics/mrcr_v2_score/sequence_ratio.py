"""`difflib.SequenceMatcher(None, a, b).ratio()`, to the bit, and several times as fast.

difflib takes the longest run of matching characters that are not "popular" in `b`, widens it over
any equal characters, and repeats on both sides. It finds that run afresh each time. Here the runs
of two or more are listed once, and single characters are looked for only where no run is left.
"""

from bisect import bisect_left
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

MatchingRun = tuple[int, int, int]  # Its start in a, its start in b, and its length.
_AUTOJUNK_FROM = 200  # From this length of `b` on, difflib sets its popular characters aside.
_CODE_POINT_BITS = 21
# Past these limits, the exact ratio would take minutes.
_MOST_PAIRS = 2_000_000
_MOST_STEPS = 8_000_000


class UpperBound(float):
    """A ratio that would take too long to find exactly."""


class _TooCostly(Exception):
    pass


def _code_points(text: str) -> Any:
    encoded = text.encode("utf-32-le", "surrogatepass")
    return np.frombuffer(encoded, dtype=np.uint32).astype(np.int64)


def _pairs(codes: Any) -> tuple[Any, Any]:
    """The places where two characters in a row can match, and each such pair as one number."""
    places = np.flatnonzero((codes[:-1] >= 0) & (codes[1:] >= 0))
    return places, codes[places] << _CODE_POINT_BITS | codes[places + 1]


def _runs(a: Any, b: Any) -> list[MatchingRun]:
    """Every maximal run of two or more. A character that cannot match is negative."""
    at_a, pairs_a = _pairs(a)
    at_b, pairs_b = _pairs(b)
    order = pairs_b.argsort()
    first = pairs_b[order].searchsorted(pairs_a)
    counts = pairs_b[order].searchsorted(pairs_a, "right") - first
    total = int(counts.sum())
    if total > _MOST_PAIRS:
        raise _TooCostly
    if not total:
        return []
    # Every two equal pairs are listed, by their place `i` in a and their place `j` in b.
    i = at_a.repeat(counts)
    j = at_b[order[np.arange(total) + (first - counts.cumsum() + counts).repeat(counts)]]
    # Sorted by diagonal and then by place, the pairs of one run are consecutive numbers.
    keys = np.sort((j - i + len(a)) * (len(a) + 1) + i)
    starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1] + 1)))
    sizes = np.diff(starts, append=total) + 1
    diagonal, i = np.divmod(keys[starts], len(a) + 1)
    return list(zip(i.tolist(), (diagonal - len(a) + i).tolist(), sizes.tolist(), strict=True))


def _equal_length(a: str, i: int, b: str, j: int, most: int) -> int:
    """For how many characters, up to `most`, the texts agree from `i` and `j` on."""
    size = 0
    step = 1
    while step and size < most:
        step = min(step, most - size)
        if a[i + size : i + size + step] == b[j + size : j + size + step]:
            size += step
            step *= 2
        else:
            step //= 2
    return size


def sequence_ratio(a: str, b: str) -> float:
    """The ratio, or an `UpperBound` of it if `a` is very long and repetitive."""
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


class _Region(NamedTuple):
    """The parts of both texts that lie between two matches."""

    a_low: int
    a_high: int
    b_low: int
    b_high: int


def _without_popular(a: str, b: str) -> tuple[Any, Any]:
    """Both texts' code points, with -1 for a character that is popular in `b` or not in it."""
    codes_a = _code_points(a)
    codes_b = _code_points(b)
    alphabet, counts = np.unique(codes_b, return_counts=True)
    is_rare = np.zeros(max(codes_a.max(), alphabet[-1]) + 1, dtype=bool)
    is_rare[alphabet] = True
    if len(b) >= _AUTOJUNK_FROM:
        is_rare[alphabet[counts > len(b) // 100 + 1]] = False
    return np.where(is_rare[codes_a], codes_a, -1), np.where(is_rare[codes_b], codes_b, -1)


def _first_single(a: str, b: str, rare_places: list[int], region: _Region) -> MatchingRun:
    """The first rare character of `a` that matches, or else an empty run at the region's start."""
    first = bisect_left(rare_places, region.a_low)
    for index in range(first, bisect_left(rare_places, region.a_high)):
        i = rare_places[index]
        j = b.find(a[i], region.b_low, region.b_high)
        if j >= 0:
            return i, j, 1
    return region.a_low, region.b_low, 0


def _longest_then_earliest(run: MatchingRun) -> tuple[int, int, int]:
    i, j, size = run
    return -size, i, j


def _matched(a: str, b: str) -> int:
    """How many characters difflib would match."""
    codes_a, codes_b = _without_popular(a, b)
    rare_places = np.flatnonzero(codes_a >= 0).tolist()
    reversed_a = a[::-1]
    reversed_b = b[::-1]
    matched = 0
    steps = 0
    waiting = [(_Region(0, len(a), 0, len(b)), _runs(codes_a, codes_b))]
    while waiting:
        region, runs = waiting.pop()
        steps += len(runs)
        if steps > _MOST_STEPS:
            raise _TooCostly
        runs = _inside(runs, region)
        if runs:
            i, j, size = min(runs, key=_longest_then_earliest)
        else:
            i, j, size = _first_single(a, b, rare_places, region)
        # The match is widened both ways over any equal characters, popular ones too.
        a_low, a_high, b_low, b_high = region
        room_before = min(i - a_low, j - b_low)
        room_after = min(a_high - i, b_high - j) - size
        back = _equal_length(reversed_a, len(a) - i, reversed_b, len(b) - j, room_before)
        size += _equal_length(a, i + size, b, j + size, room_after)
        if not size:
            continue
        matched += back + size
        if back < room_before:
            waiting.append((_Region(a_low, i - back, b_low, j - back), runs))
        if i + size < a_high and j + size < b_high:
            waiting.append((_Region(i + size, a_high, j + size, b_high), runs))
    return matched


def _inside(runs: list[MatchingRun], region: _Region) -> list[MatchingRun]:
    """The runs cut to a region, where two or more characters are left."""
    a_low, a_high, b_low, b_high = region
    inside = []
    for i, j, size in runs:
        if i < a_high and j < b_high and i + size > a_low and j + size > b_low:
            skip = max(a_low - i, b_low - j, 0)
            size = min(size, a_high - i, b_high - j) - skip
            if size > 1:
                inside.append((i + skip, j + skip, size))
    return inside
