"""The longest length that passes, with every shorter one passing too."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from longneedle.core.errors import some
from longneedle.scoring.aggregate import Curve, Figure, Gap, LengthRange, Summary, gap_between


def length_curve(
    summary: Summary, points: list[Figure], threshold: float, base: Figure | None = None
) -> None:
    """Add the scores by length, and the effective length with its range.

    A length passes above `threshold` or, given a `base`, from that share of the base's score.
    """
    bar = threshold * base.score if base else threshold

    def margin(point: Figure) -> Gap:
        if base:
            return gap_between(point, base, threshold)
        return Gap(point.score - bar, point.low - bar, point.high - bar)

    def passes(point: Figure) -> bool:
        lead = round(point.score - bar, 9)
        return point.measured and point.score > 0 and (lead >= 0 if base else lead > 0)

    def leading(holds: Callable[[Figure], bool]) -> Sequence[Figure]:
        return list(takewhile(holds, points))

    if base and not base.measured:
        summary.effective_length = "not measured, since the base score is not"
        summary.curves.append(Curve("score by length", points))
        return
    passed = leading(passes)
    sure = leading(lambda point: passes(point) and margin(point).low > 0)
    possible = leading(lambda point: not point.measured or margin(point).high >= 0)

    def name(run: Sequence[Figure]) -> str:
        return run[-1].label if run else f"below {points[0].label}"

    def tokens(run: Sequence[Figure]) -> int:
        return int(run[-1].x or 0) if run else 0

    rest, text = points[len(passed) :], name(passed)
    if rest and not rest[0].measured:
        lacking = some([point.label for point in rest if not point.measured])
        text = f"at least {text}; {lacking} not measured" if passed else f"{lacking} not measured"
    summary.effective_length = text
    if not rest:
        text = f"at least {text}"
        summary.notes.append("Every length passes, so the effective length may be longer still.")
    open_ended = len(possible) == len(points)
    if len(sure) < len(passed) or (rest and rest[0].measured and len(possible) > len(passed)):
        ends = f"{name(sure)} to {name(possible)}"
        if open_ended:
            ends = f"{name(sure)} or more" if sure else "any length"
        text += f" (95% range: {ends})"
    high = None if open_ended else tokens(possible)
    summary.effective_length_range = LengthRange(tokens(passed), tokens(sure), high, text)
    summary.curves.append(Curve("score by length", points, True, bar, tokens(passed) or None))
