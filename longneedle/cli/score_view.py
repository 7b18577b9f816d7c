"""Scores as text for a terminal."""

from collections.abc import Iterator

from longneedle.building.registry import title_of
from longneedle.cli.flags_in_messages import with_flags
from longneedle.results.headlines import Headline
from longneedle.results.scored_run import ScoredRun
from longneedle.scoring.aggregate import Figure, Summary


def print_scores(run: ScoredRun) -> None:
    for line in _lines(run):
        print(with_flags(line))


def _lines(run: ScoredRun) -> Iterator[str]:
    for suite, headline in run.headlines.items():
        yield from _headline_lines(title_of(suite), headline)
        yield ""
    flag_counts = run.flag_counts()
    for figure in run.config_means:
        flags = [f"{flag}={count:,}" for flag, count in flag_counts[figure.label].items()]
        yield "  ".join([_figure_line(figure), *flags])
    for suite, summary in run.summaries.items():
        yield f"\n{suite} (95% intervals, of what was measured)"
        yield from _summary_lines(summary)
    yield ""
    yield from run.notes()
    yield f"usage: {run.usage.in_words(run.price)}"
    yield f"signature: {run.signature()}"


def _headline_lines(title: str, headline: Headline) -> Iterator[str]:
    score = "not measured"
    if headline.figure:
        score = f"{headline.figure.score:.2%} {_interval(headline.figure)}"
    yield f"{title}, {headline.label}: {score}"
    if not headline.reasons:
        yield "  comparable with published scores"
        return
    yield "  not comparable with published scores:"
    for reason in headline.reasons:
        yield f"  - {reason.text}"


def _summary_lines(summary: Summary) -> Iterator[str]:
    for figure in summary.measured_figures:
        yield _figure_line(figure, indent=2)
    for label, count in summary.counts.items():
        yield f"  {label}: {count}"
    if summary.effective_length_text:
        yield f"  effective length: {summary.effective_length_text}"
    for curve in summary.curves:
        if len(curve.points) > 1:
            yield f"  {curve.title}"
            for point in sorted(curve.points, key=lambda point: point.x or 0):
                yield _figure_line(point, indent=4)
    for note in summary.notes:
        yield f"  {note}"


def _figure_line(figure: Figure, indent: int = 0) -> str:
    label = " " * indent + figure.label
    if not figure.measured:
        return f"{label:30} not measured: {figure.rows:,} of {figure.asked:,} rows answered"
    count = f"n={figure.rows:,}"
    if figure.rows < figure.asked:
        count += f" of {figure.asked:,}"
    return f"{label:30} {figure.score:7.2%}  {_interval(figure):18} {count}"


def _interval(figure: Figure) -> str:
    return f"[{figure.low:.1%}, {figure.high:.1%}]"
