"""Means with their intervals, and the shapes in which a suite reports them."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import takewhile
from typing import Any, TypeVar

import msgspec

from longneedle.core.errors import some
from longneedle.core.rows import ScoredRow
from longneedle.core.settings import length_label

T = TypeVar("T")
K = TypeVar("K")
Z_95 = 1.959963984540054


class Figure(msgspec.Struct, frozen=True):
    """A mean with its 95% interval. `x` places it on a curve."""

    label: str
    score: float
    low: float
    high: float
    rows: int
    # How many rows a plain mean would need to be as certain. Below `rows` if weights differ.
    effective_rows: float
    x: float | None = None


class Curve(msgspec.Struct, frozen=True):
    title: str
    points: list[Figure]
    log_axis: bool = True
    threshold: float | None = None
    effective_length: int | None = None


class Summary(msgspec.Struct):
    """A suite's scores by its own rule. The first figure is the headline."""

    figures: list[Figure] = []
    curves: list[Curve] = []
    effective_length: str | None = None
    notes: list[str] = []

    def note_missing(self, what: str, wanted: Iterable[str], present: Iterable[str]) -> None:
        have = set(present)
        if missing := [name for name in wanted if name not in have]:
            self.notes.append(f"Partial: {what} lacks {some(missing, 13)}.")


def _figure(label: str, score: float, rows: int, effective: float, x: float | None) -> Figure:
    # Wilson's interval. No score from 0 to 1 varies more than a coin with the same mean.
    prior_weight = Z_95**2 / effective
    centre = (score + prior_weight / 2) / (1 + prior_weight)
    variance = prior_weight * max(score * (1 - score), 0) + prior_weight**2 / 4
    half_width = math.sqrt(variance) / (1 + prior_weight)
    low = max(min(centre - half_width, score), 0.0)
    high = min(max(centre + half_width, score), 1.0)
    return Figure(label, score, low, high, rows, effective, x)


def mean(label: str, rows: Sequence[ScoredRow], x: float | None = None) -> Figure:
    return _figure(label, math.fsum(row.score for row in rows) / len(rows), len(rows), len(rows), x)


def mean_of(
    label: str,
    figures: Sequence[Figure],
    weights: Sequence[float] | None = None,
    x: float | None = None,
) -> Figure:
    """A mean of means, each weighted alike unless `weights` says otherwise."""
    weights = weights or [1.0] * len(figures)
    total = math.fsum(weights)
    pairs = list(zip(weights, figures, strict=True))
    score = math.fsum(weight * figure.score for weight, figure in pairs) / total
    spread = math.fsum((weight / total) ** 2 / figure.effective_rows for weight, figure in pairs)
    return _figure(label, score, sum(figure.rows for figure in figures), 1 / spread, x)


def grouped(items: Iterable[T], key: Callable[[T], K | None]) -> dict[K, list[T]]:
    """Items by their key, in sorted order. Those whose key is None are left out."""
    groups: dict[Any, list[T]] = {}
    for item in items:
        if (value := key(item)) is not None:
            groups.setdefault(value, []).append(item)
    return {value: groups[value] for value in sorted(groups)}


def means_by(rows: Iterable[ScoredRow], key: Callable[[ScoredRow], Hashable]) -> list[Figure]:
    return [mean(str(value), group) for value, group in grouped(rows, key).items()]


def points_by(
    rows: Iterable[ScoredRow],
    key: Callable[[ScoredRow], float | None],
    label: Callable[[Any], str] = "{:g}".format,
) -> list[Figure]:
    return [mean(label(value), group, value) for value, group in grouped(rows, key).items()]


def points_by_length(rows: Iterable[ScoredRow], kilo: int) -> list[Figure]:
    return points_by(rows, lambda row: row.target_tokens, lambda n: length_label(n, kilo))


def length_curve(
    summary: Summary, points: list[Figure], threshold: float, passes: Callable[[float], bool]
) -> None:
    """Add scores by length, and the longest that passes with every shorter one passing too."""
    passed = list(takewhile(lambda point: passes(point.score), points))
    summary.effective_length = passed[-1].label if passed else f"below {points[0].label}"
    if len(passed) == len(points):
        summary.notes.append("Every length passes, so the effective length may be longer still.")
    longest = int(passed[-1].x or 0) if passed else None
    summary.curves.append(Curve("score by length", points, True, threshold, longest))
