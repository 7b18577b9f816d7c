"""The longest length that passes, with every shorter one passing too."""

from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from longneedle.core.errors import some
from longneedle.scoring.aggregate import (
    Curve,
    Figure,
    Gap,
    LengthRange,
    Outcome,
    Summary,
    gap_between,
)


class _Bar(NamedTuple):
    """What a length must score: over `threshold`, or at least that share of a base score."""

    threshold: float
    base: Figure | None

    @property
    def score(self) -> float:
        """Unanswered rows of the base count as right here, or losing them would lower the bar."""
        if self.base:
            return self.threshold * self.base.best
        return self.threshold

    def outcome(self, point: Figure) -> Outcome:
        if point.score is not None and self._is_cleared(point.score, self.score):
            return "passes"
        lowest_bar = self.threshold * self.base.worst if self.base else self.threshold
        if self._is_cleared(point.best, lowest_bar):
            return "not measured"
        return "fails"

    def passes(self, point: Figure) -> bool:
        return self.outcome(point) == "passes"

    def surely_passes(self, point: Figure) -> bool:
        return self.passes(point) and self._margin(point).low > 0

    def may_pass(self, point: Figure) -> bool:
        return self._margin(point).high >= 0

    def _is_cleared(self, score: float, bar: float) -> bool:
        lead = round(score - bar, 9)  # Rounding lets a tie be seen as one.
        if self.base:
            return score > 0 and lead >= 0
        return lead > 0

    def _margin(self, point: Figure) -> Gap:
        if self.base:
            return gap_between(point, self.base, self.threshold)
        return Gap(point.worst - self.score, point.low - self.score, point.high - self.score)


class _Reach(NamedTuple):
    """How far some rule holds along a curve, from its shortest length on."""

    lengths: int
    label: str
    tokens: int


def _reach(points: Sequence[Figure], holds: Callable[[Figure], bool]) -> _Reach:
    leading = list(takewhile(holds, points))
    if not leading:
        return _Reach(0, f"below {points[0].label}", 0)
    return _Reach(len(leading), leading[-1].label, int(leading[-1].x or 0))


def _in_words(passed: _Reach, longer: Sequence[Figure], outcomes: Mapping[str, Outcome]) -> str:
    if not longer or outcomes[longer[0].label] == "fails":
        return passed.label
    lacking = some([point.label for point in longer if outcomes[point.label] == "not measured"])
    if passed.lengths:
        return f"at least {passed.label}; {lacking} not measured"
    return f"{lacking} not measured"


def _range_in_words(sure: _Reach, possible: _Reach, is_open_ended: bool) -> str:
    if not is_open_ended:
        return f"{sure.label} to {possible.label}"
    if sure.lengths:
        return f"{sure.label} or more"
    return "any length"


def length_curve(
    summary: Summary, points: list[Figure], threshold: float, base: Figure | None = None
) -> None:
    """Add the scores by length, and the effective length with its range.

    Args:
        summary: What they are added to.
        points: A figure for each length, shortest first.
        threshold: The score that a length must beat, from 0 to 1.
        base: If given, a length must reach the share `threshold` of this figure's score.
    """
    if base and base.score is None:
        summary.effective_length = "not measured, since the base score is not"
        summary.curves.append(Curve("score by length", points))
        return
    bar = _Bar(threshold, base)
    outcomes = {point.label: bar.outcome(point) for point in points}
    passed = _reach(points, bar.passes)
    sure = _reach(points, bar.surely_passes)
    possible = _reach(points, bar.may_pass)
    longer = points[passed.lengths :]
    text = _in_words(passed, longer, outcomes)
    summary.effective_length = text
    if not longer:
        text = f"at least {text}"
        summary.notes.append("Every length passes, so the effective length may be longer still.")
    is_open_ended = possible.lengths == len(points)
    may_be_shorter = sure.lengths < passed.lengths
    may_be_longer = possible.lengths > passed.lengths and outcomes[longer[0].label] == "fails"
    if may_be_shorter or may_be_longer:
        text += f" (95% range: {_range_in_words(sure, possible, is_open_ended)})"
    high = None if is_open_ended else possible.tokens
    summary.effective_length_range = LengthRange(passed.tokens, sure.tokens, high, text)
    curve = Curve(
        "score by length",
        points,
        threshold=bar.score,
        effective_length=passed.tokens or None,
        outcomes=outcomes,
    )
    summary.curves.append(curve)
