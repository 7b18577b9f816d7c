"""A paper's tables: models down, and suites, lengths or swept values across."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from longneedle.results.comparisons import Difference
from longneedle.results.verdict import Standing, SuiteVerdict, Verdict
from longneedle.scoring.aggregate import Figure

_HEADLINE = "headline"
_AS_TEXT = "as text"


class Cell(NamedTuple):
    figure: Figure | None = None
    difference: Difference | None = None


class Line(NamedTuple):
    names: Sequence[str]  # One for each of the table's `name_headings`.
    cells: Mapping[str, Cell]  # By the column's heading.


class Table(NamedTuple):
    suite: str  # It is empty for a table of all the suites.
    title: str
    caption: str
    name_headings: Sequence[str]
    lines: Sequence[Line]

    @property
    def columns(self) -> list[str]:
        """Points are in the order of their `x`, even if no one line has them all."""
        xs: dict[str, float | None] = {}
        for line in self.lines:
            for heading, cell in line.cells.items():
                xs.setdefault(heading, _x_of(cell))
        points = sorted((x, heading) for heading, x in xs.items() if x is not None)
        others = [heading for heading, x in xs.items() if x is None]
        others.sort(key=lambda heading: heading in (_HEADLINE, _AS_TEXT))
        return [heading for _, heading in points] + others


def _x_of(cell: Cell) -> float | None:
    if cell.figure:
        return cell.figure.x
    return cell.difference.x if cell.difference else None


def all_tables(verdict: Verdict) -> list[Table]:
    tables = [_verdict_table(verdict)]
    for suite in verdict.scored_suites:
        tables += suite_tables(suite, verdict)
        tables += _curve_tables(suite)
    return [table for table in tables if table.columns]


def _verdict_table(verdict: Verdict) -> Table:
    suites = verdict.scored_suites
    lines = []
    for name in verdict.names:
        standings = {suite.title: suite.standing_of(name) for suite in suites}
        cells = {title: _headline_cell(one, verdict) for title, one in standings.items() if one}
        lines.append(Line([name], cells))
    headlines = "; ".join(f"{suite.title}, {_headline_words(suite)}" for suite in suites)
    return Table("", "verdict", f"Each suite's headline: {headlines}.", ["model"], lines)


def _headline_cell(standing: Standing, verdict: Verdict) -> Cell:
    """A score has its difference beside it only where one baseline makes that plain."""
    if verdict.baseline and standing.against_rival:
        return Cell(standing.headline, standing.against_rival.overall)
    return Cell(standing.headline)


def _headline_words(suite: SuiteVerdict) -> str:
    if suite.label:
        return suite.label
    labels = [f"{one.headline.label} for {one.name}" for one in suite.standings if one.headline]
    return ", ".join(labels)


def suite_tables(suite: SuiteVerdict, verdict: Verdict) -> list[Table]:
    tables = [
        _by_length(suite, verdict),
        *_by_setting(suite),
        *_papers_own(suite),
        _differences(suite),
    ]
    return [table for table in tables if table.columns]


def _by_length(suite: SuiteVerdict, verdict: Verdict) -> Table:
    lines = []
    for standing in suite.standings:
        differences = {}
        if verdict.baseline and standing.against_rival:
            differences = {each.scope: each for each in standing.against_rival.by_length}
        cells = {
            figure.label: Cell(figure, differences.get(figure.label))
            for figure in standing.variant.by_length
        }
        if cells:
            cells[_HEADLINE] = _headline_cell(standing, verdict)
        lines.append(Line([standing.name], cells))
    caption = f"{suite.title} by length. The headline is {_headline_words(suite)}."
    return Table(suite.suite, "by length", caption, ["model"], lines)


def _cells(figures: Sequence[Figure]) -> dict[str, Cell]:
    return {figure.label: Cell(figure) for figure in figures}


def _by_setting(suite: SuiteVerdict) -> Iterator[Table]:
    for title, by_model in suite.setting_curves.items():
        lines = []
        for model, (curve, as_text) in by_model.items():
            cells = _cells(curve.points)
            if as_text:
                cells[_AS_TEXT] = Cell(replace(as_text, x=None))
            lines.append(Line([model], cells))
        caption = f"{suite.title}: {title}."
        yield Table(suite.suite, title.removeprefix("score "), caption, ["model"], lines)


def _papers_own(suite: SuiteVerdict) -> Iterator[Table]:
    lines_by_title: dict[str, list[Line]] = {}
    for standing in suite.standings:
        for title, parts in standing.variant.summary.tables.items():
            for part, figures in parts.items():
                names = list(filter(None, [standing.name, part]))
                lines_by_title.setdefault(title, []).append(Line(names, _cells(figures)))
    for title, lines in lines_by_title.items():
        headings = ["model", "subtask"][: len(lines[0].names)]
        yield Table(suite.suite, title, f"{suite.title}: {title}.", headings, lines)


def _differences(suite: SuiteVerdict) -> Table:
    lines = []
    for comparison in suite.comparisons:
        cells = {each.scope: Cell(difference=each) for each in comparison.by_length}
        if comparison.overall:
            cells[_HEADLINE] = Cell(difference=comparison.overall)
        lines.append(Line([comparison.name, comparison.baseline_name], cells))
    caption = f"{suite.title}: paired differences in points, with their 95% intervals."
    return Table(suite.suite, "differences", caption, ["model", "against"], lines)


def _curve_tables(suite: SuiteVerdict) -> Iterator[Table]:
    """The suite's own curves, which the page draws as plots."""
    lines_by_title: dict[str, list[Line]] = {}
    for standing in suite.standings:
        for curve in standing.variant.summary.curves:
            line = Line([standing.name], _cells(curve.points))
            lines_by_title.setdefault(curve.title, []).append(line)
    for title, lines in lines_by_title.items():
        yield Table(suite.suite, title, f"{suite.title}: {title}.", ["model"], lines)
