"""Scores as text for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from longneedle.building.registry import title_of
from longneedle.building.variants import with_variant
from longneedle.cli.flags_in_messages import with_flags
from longneedle.results.comparisons import within_a_sweep
from longneedle.results.row_scores import FLAGS
from longneedle.results.scored_run import ScoredRun
from longneedle.results.variant import Variant
from longneedle.results.verdict_views import answered_text, figure_text, interval_text, score_text
from longneedle.scoring.aggregate import Curve, Figure, Summary


def print_scores(run: ScoredRun) -> None:
    for line in _lines(run):
        print(with_flags(line))


def _lines(run: ScoredRun) -> Iterator[str]:
    for variants in run.variants.values():
        yield from map(_headline_line, variants)
        yield from _comparability_lines(variants)
        yield from _flag_lines(variants)
        for comparison in within_a_sweep("", variants).values():
            yield comparison.sentence
        yield ""
    flag_counts = run.flag_counts()
    for figure in run.config_means:
        flags = [f"{flag}={count:,}" for flag, count in flag_counts[figure.label].items()]
        yield "  ".join([_figure_line(figure), *flags])
    for suite, variants in run.variants.items():
        for variant in variants:
            yield f"\n{with_variant(suite, variant.values)} (95% intervals)"
            yield from _summary_lines(variant.summary)
        if len(variants) > 1:
            yield f"\n{suite}, across its settings"
        for curve, as_text in run.setting_curves[suite]:
            yield from _curve_lines(curve, as_text)
    yield ""
    yield from run.notes()
    yield f"usage: {run.usage.in_words(run.price)}"
    yield f"signature: {run.signature()}"


def _headline_line(variant: Variant) -> str:
    headline = variant.headline
    label = with_variant(headline.figure.label, variant.values)
    line = f"{title_of(variant.suite)}, {label}: {figure_text(headline.figure, decimals=2)}"
    if headline.strict.score is not None:
        line += f"; strict {headline.strict.score:.2%}"
    return line


def _comparability_lines(variants: Sequence[Variant]) -> Iterator[str]:
    """Each reason comes once, and names its variants unless it holds for all."""
    labels_by_reason: dict[str, list[str]] = {}
    for variant in variants:
        for reason in variant.headline.reasons:
            labels_by_reason.setdefault(reason.text, []).append(variant.label)
    if not labels_by_reason:
        yield "  comparable with published scores"
        return
    yield "  not comparable with published scores:"
    for text, labels in labels_by_reason.items():
        if len(labels) < len(variants):
            text += f" ({'; '.join(labels)})"
        yield f"  - {text}"


def _flag_lines(variants: Sequence[Variant]) -> Iterator[str]:
    shares_by_flag: dict[str, list[str]] = {}
    for variant in variants:
        for flag, share in variant.common_flags().items():
            place = f" at {variant.label}" if variant.label else ""
            shares_by_flag.setdefault(flag, []).append(f"{share:.0%} of the rows{place}")
    for flag, shares in shares_by_flag.items():
        yield f"  the flag {flag} ({FLAGS[flag]}) touches {'; '.join(shares)}"


def _summary_lines(summary: Summary) -> Iterator[str]:
    for figure in summary.figures:
        yield _figure_line(figure, indent=2)
    for label, count in summary.counts.items():
        yield f"  {label}: {count}"
    if summary.effective_length_text:
        yield f"  effective length: {summary.effective_length_text}"
    for curve in summary.curves:
        yield from _curve_lines(curve)
    for title, lines in summary.tables.items():
        yield f"  {title}"
        for name, figures in lines.items():
            yield f"    {name:8}{'  '.join(map(_table_cell, figures))}"
    for note in summary.notes:
        yield f"  {note}"


def _curve_lines(curve: Curve, as_text: Figure | None = None) -> Iterator[str]:
    if len(curve.points) < 2:
        return
    yield f"  {curve.title}"
    for point in sorted(curve.points, key=lambda point: point.x or 0):
        line = _figure_line(point, indent=4)
        if point.answered < point.rows and point.label in curve.outcomes:
            line += f"; {curve.outcomes[point.label]}"
        yield line
    if as_text:
        yield _figure_line(replace(as_text, label="as text"), indent=4)


def _table_cell(figure: Figure) -> str:
    return f"{figure.label} {score_text(figure, decimals=2)} {figure.counts_mark}".strip()


def _figure_line(figure: Figure, indent: int = 0) -> str:
    label = " " * indent + figure.label
    count = f"n={figure.rows:,}"
    if figure.answered < figure.rows:
        count = answered_text(figure)
    return f"{label:29} {score_text(figure, decimals=2):>8}  {interval_text(figure):18} {count}"
