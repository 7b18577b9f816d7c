"""A suite's own figures and curves over a model's rows."""

from collections.abc import Sequence
from dataclasses import replace

from longneedle.authoring.suite import plain_summary
from longneedle.building.registry import SUITES
from longneedle.core.errors import some
from longneedle.core.rows import ScoredRow
from longneedle.results.findings import AnyFindings, ComparisonFindings
from longneedle.results.headlines import figures_by_length, headline_figure
from longneedle.scoring.aggregate import Curve, LengthRange, Summary


def suite_summary(name: str, rows: Sequence[ScoredRow]) -> Summary:
    suite = SUITES.find(name)
    if suite:
        summary = suite.summary_of(rows)
    else:
        summary = plain_summary(headline_figure(name, rows), figures_by_length(name, rows))
        summary.notes.append(f"{name} is not installed, so its own figures are missing.")
    return summary


def probe_summary(summary: Summary, found: AnyFindings) -> Summary:
    """A probe stops by looking at its rows, so only its own findings are valid as a verdict."""
    if isinstance(found, ComparisonFindings):
        plain = [Curve(curve.title, curve.points, curve.log_axis) for curve in summary.curves]
        return replace(
            summary,
            effective_length=None,
            effective_length_range=None,
            notes=[f"A probe found: {found.text}."],
            curves=plain,
        )
    # The plot marks the length that is shown to pass, as the text does, and not the likeliest.
    curves = [
        replace(curve, threshold=found.threshold, effective_length=found.low or None, outcomes={})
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
