"""The one type of score, the one rule that makes it, and the shapes in which a suite reports it."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from longneedle.core.errors import some
from longneedle.core.lengths import length_label
from longneedle.core.rows import ScoredRow
from longneedle.scoring.intervals import Errors, Floats, effective_rows, half_width_of_gap, interval

T = TypeVar("T")
K = TypeVar("K")
LEAST_ANSWERED = 0.9
Outcome = Literal["passes", "fails", "not measured"]


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A mean over the rows that were asked for.

    Attributes:
        label: Its name.
        score: The mean, with each unanswered row as 0. It is None if over a tenth of the rows are
            unanswered, in the figure or in any part that it weighs.
        low: The lower end of its 95% interval, with each unanswered row as 0.
        high: The upper end, with each unanswered row as 1.
        rows: How many rows were asked for.
        answered: How many of them were answered.
        worst: The mean with each unanswered row as 0, even where there is no `score`.
        best: The mean with each unanswered row as 1.
        effective_rows: How many independent rows would be as certain.
        x: Its place on a curve.
    """

    label: str
    score: float | None
    low: float
    high: float
    rows: int
    answered: int
    worst: float
    best: float
    effective_rows: float
    x: float | None = None
    errors: Errors = field(repr=False, compare=False)

    @property
    def counts_mark(self) -> str:
        """For a table's cell: "[9/10]" if nine of ten rows are answered, and nothing if all are."""
        if self.answered == self.rows:
            return ""
        return f"[{self.answered}/{self.rows}]"

    def as_dict(self) -> dict[str, Any]:
        names = ("label", "score", "low", "high", "rows", "answered", "effective_rows", "x")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Curve:
    """Figures along an axis, such as length.

    Attributes:
        title: What it shows, as "<what> by <axis>".
        points: Its figures, each with an `x`.
        log_axis: Whether the axis is drawn logarithmically.
        threshold: The score that a length must beat, if there is one.
        effective_length: The longest `x` that beats it.
        outcomes: By each point's label, how it stands to the threshold.
    """

    title: str
    points: list[Figure]
    log_axis: bool = True
    threshold: float | None = None
    effective_length: int | None = None
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"points": as_dicts(self.points)}


class LengthRange(NamedTuple):
    """An effective length in tokens. 0 is below the shortest, and a `high` of None has no bound."""

    tokens: int
    low: int
    high: int | None
    text: str


@dataclass
class Summary:
    """A suite's figures beside its headline. Without a `Paper`, the first is the headline."""

    figures: list[Figure] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    effective_length: str | None = None
    notes: list[str] = field(default_factory=list)
    effective_length_range: LengthRange | None = None
    # Results that are counts and not shares, by their label, such as ATC's ENL-50.
    counts: dict[str, int] = field(default_factory=dict)
    # The paper's own tables: for each title, the figures across each of its named lines.
    tables: dict[str, dict[str, list[Figure]]] = field(default_factory=dict)

    @property
    def effective_length_text(self) -> str | None:
        """The effective length in words, with its range where it has one."""
        if self.effective_length_range:
            return self.effective_length_range.text
        return self.effective_length

    def note_missing(self, what: str, wanted: Iterable[str], present: Iterable[str]) -> None:
        """Add a note that the figure `what` is partial, if some of `wanted` is not `present`."""
        have = set(present)
        missing = [name for name in wanted if name not in have]
        if missing:
            self.notes.append(f"Partial: {what} lacks {some(missing, 13)}.")

    def as_dict(self) -> dict[str, Any]:
        lengths = self.effective_length_range
        return vars(self) | {
            "figures": as_dicts(self.figures),
            "curves": [curve.as_dict() for curve in self.curves],
            "effective_length_range": lengths and lengths._asdict(),
            "tables": {
                title: {line: as_dicts(figures) for line, figures in lines.items()}
                for title, lines in self.tables.items()
            },
        }


def as_dicts(figures: Iterable[Figure]) -> list[dict[str, Any]]:
    return [figure.as_dict() for figure in figures]


def percent(share: float, sign: str = "") -> str:
    """A score or a difference in points, as every view writes it. `sign` may be "+"."""
    points = round(100 * share, 1) + 0.0  # Adding 0 turns a negative zero into a plain one.
    return f"{points:{sign}.1f}"


def enough_answered(answered: float, rows: int) -> bool:
    """Whether so many answers give the rows a score."""
    return answered >= LEAST_ANSWERED * rows - 1e-9  # The margin allows for rounding.


def mean(
    label: str,
    rows: Sequence[ScoredRow],
    x: float | None = None,
    weights: Sequence[float] | None = None,
) -> Figure:
    """Give the rows' mean score, with a 95% interval that allows for clusters.

    Args:
        label: The figure's name.
        rows: All the rows that were asked for, answered or not.
        x: The figure's place on a curve.
        weights: One for each row. By default, all count alike.
    """
    if not rows:
        return _of_nothing(label, x)
    worst, best = _worst_and_best(rows)
    figure = _mean_between(label, rows, worst, best, np.array(_weights_for(rows, weights), float))
    return replace(figure, x=x)


def mean_of(
    label: str,
    figures: Sequence[Figure],
    weights: Sequence[float] | None = None,
    x: float | None = None,
) -> Figure:
    """Give a mean of means, with its 95% interval.

    Args:
        label: The figure's name.
        figures: The means. If one of them has no score, the result has none.
        weights: One for each figure. By default, all count alike.
        x: The figure's place on a curve.
    """
    if not figures or not all(figure.rows for figure in figures):
        return _of_nothing(label, x)
    sizes = np.array(_weights_for(figures, weights), float)
    figure = _figure(
        label,
        worst=_weighted_mean(np.array([figure.worst for figure in figures]), sizes),
        best=_weighted_mean(np.array([figure.best for figure in figures]), sizes),
        errors=Errors.combined([figure.errors for figure in figures], list(sizes / sizes.sum())),
        rows=sum(figure.rows for figure in figures),
        answered=sum(figure.answered for figure in figures),
    )
    return replace(_with_parts(figure, figures), x=x)


def mean_of_best(
    label: str,
    rows: Sequence[ScoredRow],
    question: Callable[[ScoredRow], Hashable],
    attempt: Callable[[ScoredRow], Hashable],
) -> Figure:
    """Give the mean, over questions, of each one's best score in several attempts.

    Args:
        label: The figure's name.
        rows: All the rows that were asked for, answered or not.
        question: From a row to its question, whose rows must be of one cluster.
        attempt: From a row to the attempt that it is part of, such as its length.
    """
    stand_ins: list[ScoredRow] = []
    values = []
    for own in grouped(rows, question).values():
        attempts = grouped(own, attempt).values()
        means = [np.mean(_worst_and_best(each), axis=1) for each in attempts]
        worst, best = np.max(means, axis=0)
        # Unanswered rows can hide which attempt is the best, so the smallest stands in for it.
        smallest = min(attempts, key=len)
        stand_ins += smallest
        values += [(worst, best, 1 / len(smallest))] * len(smallest)
    figure = _mean_between(label, stand_ins, *np.array(values).T)
    answered = sum(row.answered for row in rows)
    figure = replace(figure, score=figure.worst, rows=len(rows), answered=answered)
    return _with_parts(figure, means_by(rows, attempt))


def _worst_and_best(rows: Sequence[ScoredRow]) -> tuple[Floats, Floats]:
    scores = np.array([row.score for row in rows], float)
    is_answered = np.array([row.answered for row in rows])
    return np.where(is_answered, scores, 0.0), np.where(is_answered, scores, 1.0)


def _mean_between(
    label: str, rows: Sequence[ScoredRow], worst: Floats, best: Floats, sizes: Floats
) -> Figure:
    # The mix of tasks is fixed, not drawn, so their differences are no part of the error.
    tasks = [(row.suite, row.task) for row in rows]
    parts = []
    shares = []
    for places in grouped(range(len(rows)), tasks.__getitem__).values():
        own_sizes = sizes[places]
        clusters = [rows[place].cluster for place in places]
        own_weights = own_sizes / own_sizes.sum()
        parts.append(Errors.of_rows(worst[places], best[places], own_weights, clusters))
        shares.append(float(own_sizes.sum() / sizes.sum()))
    return _figure(
        label,
        worst=_weighted_mean(worst, sizes),
        best=_weighted_mean(best, sizes),
        errors=Errors.combined(parts, shares),
        rows=len(rows),
        answered=sum(row.answered for row in rows),
    )


def _figure(
    label: str, *, worst: float, best: float, errors: Errors, rows: int, answered: int
) -> Figure:
    effective = float(effective_rows(worst, best, errors))
    low, high = interval(worst, best, effective, errors)
    return Figure(
        label=label,
        score=worst if enough_answered(answered, rows) else None,
        low=low,
        high=high,
        rows=rows,
        answered=answered,
        worst=worst,
        best=best,
        effective_rows=round(effective, 2),
        errors=errors,
    )


def _with_parts(figure: Figure, parts: Sequence[Figure]) -> Figure:
    """A figure has a score only if each of its parts has one."""
    if any(part.score is None for part in parts):
        return replace(figure, score=None)
    return figure


def _of_nothing(label: str, x: float | None) -> Figure:
    """A figure that rests on no rows could have any value."""
    errors = Errors.of_rows(np.zeros(1), np.ones(1), np.ones(1), [label])
    figure = _figure(label, worst=0.0, best=1.0, errors=errors, rows=0, answered=0)
    return replace(figure, score=None, x=x)


def _weighted_mean(values: Floats, sizes: Floats) -> float:
    return math.fsum(values * sizes) / math.fsum(sizes)


def _weights_for(items: Sequence[object], weights: Sequence[float] | None) -> Sequence[float]:
    if not weights:
        return [1.0] * len(items)
    if len(weights) != len(items):
        raise ValueError(f"There are {len(weights)} weights for {len(items)} values.")
    return weights


class Gap(NamedTuple):
    difference: float
    low: float
    high: float


def gap_between(one: Figure, other: Figure, factor: float = 1.0) -> Gap:
    """`one` less `factor` times `other`, paired by the clusters that they share.

    Each end of the interval takes the unanswered rows of both in the way that moves it outwards.
    """
    errors = Errors.combined([one.errors, other.errors], [1, -factor])
    half_width = half_width_of_gap(errors, 1 / one.errors.squared_row_weights)
    low = one.worst - factor * other.best - half_width
    high = one.best - factor * other.worst + half_width
    return Gap(one.worst - factor * other.worst, max(low, -1.0), min(high, 1.0))


def grouped(items: Iterable[T], key: Callable[[T], K | None]) -> dict[K, list[T]]:
    """Items by their key, in sorted order. Those whose key is None are left out."""
    groups: dict[Any, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    groups.pop(None, None)
    return {value: groups[value] for value in sorted(groups)}


def means_by(rows: Iterable[ScoredRow], key: Callable[[ScoredRow], Hashable]) -> list[Figure]:
    """Give one `mean` for each value of `key`, labelled with that value."""
    return [mean(str(value), group) for value, group in grouped(rows, key).items()]


def points_by(
    rows: Iterable[ScoredRow],
    key: Callable[[ScoredRow], float | None],
    label: Callable[[Any], str] = "{:g}".format,
) -> list[Figure]:
    """Give a curve's points: a `mean` at each value of `key`, which `label` puts into words."""
    return [mean(label(value), group, value) for value, group in grouped(rows, key).items()]


def points_by_length(rows: Iterable[ScoredRow], kilo: int) -> list[Figure]:
    """Give a `mean` at each of the rows' lengths, labelled with `kilo` tokens in 1k."""
    return points_by(rows, lambda row: row.target_tokens, lambda n: length_label(n, kilo))
