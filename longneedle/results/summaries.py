"""A suite's own figures and curves over a model's rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from longneedle.authoring.suite import plain_summary
from longneedle.building.registry import SUITES
from longneedle.core.errors import some
from longneedle.core.rows import ScoredRow
from longneedle.render.drawn_rows import Drawing, is_drawn
from longneedle.results.findings import AnyFindings, ComparisonFindings
from longneedle.scoring.aggregate import Curve, LengthRange, Summary, measured_rows, points_by


def counting_all(rows: Iterable[ScoredRow]) -> list[ScoredRow]:
    """The rows as a plain mean takes them: each counts, whether or not it was answered."""
    return [row if row.answered else msgspec.structs.replace(row, answered=True) for row in rows]


def suite_summary(suite: str, rows: Sequence[ScoredRow]) -> Summary:
    """`figures` count every row. `measured_figures` and the curves count only answered ones."""
    summary = _own_summary(suite, rows)
    summary.measured_figures = summary.figures
    if not all(row.answered for row in rows):
        summary.figures = _own_summary(suite, counting_all(rows)).figures
        summary.measured_figures = []
        measured = measured_rows(rows)
        if measured:
            summary.measured_figures = _own_summary(suite, measured).figures
    drawn = list(filter(is_drawn, rows))
    if drawn:
        summary.curves += _curves_of_pages(drawn)
    if 0 < len(drawn) < len(rows):
        summary.notes.append("These figures mix text rows and drawn rows.")
    return summary


def _own_summary(name: str, rows: Sequence[ScoredRow]) -> Summary:
    suite = SUITES.find(name)
    if suite:
        return suite.summary_of(rows)
    summary = plain_summary(rows)
    summary.notes.append(f"{name} is not installed, so its own figures are missing.")
    return summary


def _curves_of_pages(rows: Sequence[ScoredRow]) -> list[Curve]:
    def font_size(row: ScoredRow) -> int:
        return round(row.columns(Drawing).style.font_size)

    def ratio_to_a_half(row: ScoredRow) -> float:
        ratio = row.columns(Drawing).compression_ratio
        if ratio <= 0.25:  # A model that tiles its pages can be so low, which is not a ratio of 0.
            return max(round(ratio, 1), 0.1)
        return round(2 * ratio) / 2

    return [
        Curve("score by font size", points_by(rows, font_size), log_axis=False),
        Curve("score by compression ratio", points_by(rows, ratio_to_a_half), log_axis=False),
    ]


def probe_summary(summary: Summary, found: AnyFindings) -> Summary:
    """A probe stops by looking at its rows, so only its own findings are valid as a verdict."""
    if isinstance(found, ComparisonFindings):
        return replace(
            summary,
            effective_length=None,
            effective_length_range=None,
            notes=[f"A probe found: {found.text}."],
        )
    curves = [
        replace(curve, threshold=found.threshold, effective_length=found.effective_length or None)
        for curve in summary.curves[:1]
    ]
    note = (
        f"A probe of {some(found.tasks, 13)}, right to within {found.tolerance:g} points with 95% "
        "confidence. The intervals of its curve are a rough guide."
    )
    return replace(
        summary,
        effective_length=found.text,
        effective_length_range=LengthRange(
            found.effective_length, found.low, found.high, found.text
        ),
        notes=[note],
        curves=curves,
    )
