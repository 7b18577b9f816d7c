"""A verdict as lines of text, and as the HTML that a notebook and the report both show."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from longneedle.results import probe_views
from longneedle.results.caveats import caveats_of, comparability_of
from longneedle.results.comparisons import Difference
from longneedle.results.verdict import Standing, Verdict
from longneedle.scoring.aggregate import Figure, percent

TEMPLATES = Path(__file__).parent / "templates"


def verdict_lines(verdict: Verdict) -> Iterator[str]:
    for probe in verdict.probes:
        yield f"A probe of {probe.model} on {probe.title}:"
        yield from probe_views.finding_lines(probe.found)
    for suite in verdict.scored_suites:
        for standing in suite.standings:
            yield f"{standing.name} on {suite.title}: {'; '.join(_clauses(standing))}"
        yield from (comparison.sentence for comparison in suite.comparisons)
    yield from caveats_of(verdict)
    for comparability in comparability_of(verdict):
        yield comparability.sentence
        yield from (f"- {reason}" for reason in comparability.reasons)


def _clauses(standing: Standing) -> Iterator[str]:
    figure = standing.headline
    if figure:
        yield f"{figure.label} {figure_text(figure, decimals=1)}"
    if standing.strict and standing.strict.score is not None:
        yield f"strict {standing.strict.score:.1%}"
    if standing.effective_length:
        yield f"effective length {standing.effective_length}"
    if standing.bar is not None:
        yield f"the bar is {percent(standing.bar)}"
    if standing.without_a_score:
        yield f"no score at {', '.join(standing.without_a_score)}"


def figure_text(figure: Figure, decimals: int) -> str:
    """Such as "85.0% [64.0%, 94.8%], 19 of 20 rows answered"."""
    text = f"{score_text(figure, decimals)} {interval_text(figure)}"
    if figure.answered < figure.rows:
        text += f", {answered_text(figure)}"
    return text


def score_text(figure: Figure, decimals: int) -> str:
    if figure.score is None:
        return "no score"
    return f"{figure.score:.{decimals}%}"


def interval_text(figure: Figure) -> str:
    return f"[{figure.low:.1%}, {figure.high:.1%}]"


def answered_text(figure: Figure) -> str:
    return f"{figure.answered:,} of {figure.rows:,} rows answered"


def verdict_html(verdict: Verdict) -> str:
    macros = html_environment().get_template("verdict.html.jinja").module
    return str(macros.verdict_section(verdict, linked=False))


@cache
def html_environment(*more_folders: Path) -> Any:
    """A Jinja environment that escapes every value, and has the verdict's macros."""
    import jinja2

    loader = jinja2.FileSystemLoader([TEMPLATES, *more_folders])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["percent"] = percent
    environment.policies["json.dumps_kwargs"] = {"sort_keys": False}
    environment.globals |= {
        "caveats_of": caveats_of,
        "comparability_of": comparability_of,
        "numbers_of": numbers_of,
        "probe_views": probe_views,
    }
    return environment


def numbers_of(
    figure: Figure | None, difference: Difference | None = None
) -> dict[str, float | None]:
    """A table's cell for a spreadsheet: each number in points, by what it adds to the heading."""
    shares: dict[str, float | None] = {}
    counts: dict[str, float | None] = {}
    if figure:
        shares = {"": figure.score, "low": figure.low, "high": figure.high}
        counts = {"rows": figure.rows, "answered": figure.answered}
    if difference:
        gap = difference.gap
        shares["difference"] = gap.difference
        shares["difference low"] = gap.low
        shares["difference high"] = gap.high
        counts["shared rows"] = difference.rows
    return {name: share and round(100 * share, 4) for name, share in shares.items()} | counts
