"""A paper's tables as CSV, Markdown or LaTeX."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from longneedle.reporting.long_csv import write_csv
from longneedle.reporting.tables import Cell, Table
from longneedle.results.verdict_views import numbers_of
from longneedle.scoring.aggregate import percent

TABLE_FORMATS = ("csv", "markdown", "latex")
_SPECIAL_IN_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&#!~$]")
_LATEX_FOR_CHARACTER = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After a line's end, LaTeX would take these for arguments of `\\`.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r'\texttt{"}',
}


class _Markup(NamedTuple):
    """How a format writes a cell."""

    escape: Callable[[str], str]
    minus: str
    clear_mark: str
    no_score: str


def _one_line(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.split())


def _markdown_text(text: str) -> str:
    return _SPECIAL_IN_MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _latex_text(text: str) -> str:
    escaped = _one_line(text).translate(str.maketrans(_LATEX_FOR_CHARACTER))
    return re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would be set as a dash.


_MARKDOWN = _Markup(_markdown_text, minus="-", clear_mark=r"\*", no_score="–")
_LATEX = _Markup(_latex_text, minus="$-$", clear_mark="$^{*}$", no_score="--")


def file_stem(*names: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", " ".join(names).lower()))[:100]


def write_tables(
    tables: Iterable[Table], folder: Path, table_format: str, baseline: str | None
) -> None:
    taken: set[str] = set()
    for table in tables:
        stem = file_stem(table.suite, table.title)
        while stem in taken:
            stem += "-again"
        taken.add(stem)
        if table_format == "csv":
            _write_numbers(table, folder / f"{stem}.csv")
        elif table_format == "markdown":
            _write_lines(_markdown_lines(table, baseline), folder / f"{stem}.md")
        else:
            _write_lines(_latex_lines(table, baseline, stem), folder / f"{stem}.tex")


def _write_lines(lines: Iterable[str], path: Path) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _write_numbers(table: Table, path: Path) -> None:
    """Each number of a cell has a column of its own."""
    numbers = [
        {column: numbers_of(*cell) for column, cell in line.cells.items()} for line in table.lines
    ]
    fields = dict.fromkeys(
        (column, part)
        for column in table.columns
        for own in numbers
        for part in own.get(column) or [""]
    )
    header = [*table.name_headings, *(f"{column} {part}".strip() for column, part in fields)]
    lines = [
        [*line.names, *(own.get(column, {}).get(part) for column, part in fields)]
        for line, own in zip(table.lines, numbers, strict=True)
    ]
    write_csv(path, header, lines)


def _markdown_lines(table: Table, baseline: str | None) -> Iterator[str]:
    header, *body = _grid(table, _MARKDOWN)
    rules = ["---"] * len(table.name_headings) + ["---:"] * len(table.columns)
    for texts in [header, rules, *body]:
        yield f"| {' | '.join(texts)} |"
    yield ""
    yield _markdown_text(_caption(table, baseline))


def _latex_lines(table: Table, baseline: str | None, label: str) -> Iterator[str]:
    header, *body = _grid(table, _LATEX)
    alignments = "l" * len(table.name_headings) + "r" * len(table.columns)
    yield r"% This needs \usepackage{booktabs}."
    yield r"\begin{table}[ht]"
    yield r"\centering"
    yield rf"\caption{{{_latex_text(_caption(table, baseline))}}}"
    yield rf"\label{{tab:{label}}}"
    yield rf"\begin{{tabular}}{{{alignments}}}"
    yield r"\toprule"
    yield " & ".join(header) + r" \\"
    yield r"\midrule"
    for texts in body:
        yield " & ".join(texts) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"
    yield r"\end{table}"


def _caption(table: Table, baseline: str | None) -> str:
    cells = [cell for line in table.lines for cell in line.cells.values()]
    sentences = [table.caption]
    if any(cell.figure for cell in cells):
        sentences.append("Scores are percentages.")
    if any(cell.figure and cell.figure.counts_mark for cell in cells):
        sentences.append(
            "Square brackets hold the rows answered and asked. Unanswered rows count as 0, and "
            "with over a tenth of them there is no score."
        )
    if any(cell.figure and cell.difference for cell in cells):
        sentences.append(f"In round brackets is the paired difference from {baseline}.")
    if any(cell.difference for cell in cells):
        sentences.append("A star marks a difference whose 95% interval leaves out 0.")
    return " ".join(sentences)


def _grid(table: Table, markup: _Markup) -> list[Sequence[str]]:
    columns = table.columns
    grid: list[Sequence[str]] = [list(map(markup.escape, [*table.name_headings, *columns]))]
    for line in table.lines:
        cells = [_cell_text(line.cells.get(column, Cell()), markup) for column in columns]
        grid.append([*map(markup.escape, line.names), *cells])
    return grid


def _cell_text(cell: Cell, markup: _Markup) -> str:
    def signed(share: float) -> str:
        return percent(share, "+").replace("-", markup.minus)

    figure = cell.figure
    score = markup.no_score
    if figure and figure.score is not None:
        score = percent(figure.score)
    if figure and figure.counts_mark:
        score += f" {figure.counts_mark}"
    if cell.difference is None:
        return score
    gap = cell.difference.gap
    difference = signed(gap.difference)
    if cell.difference.is_clear:
        difference += markup.clear_mark
    if figure:
        return f"{score} ({difference})"
    return f"{difference} ({signed(gap.low)}, {signed(gap.high)})"
