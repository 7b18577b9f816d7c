"""Every figure, difference and row as CSV, one to a line, for a program or a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from longneedle.building.variants import with_variant
from longneedle.results.scored_run import Models, ScoredRun
from longneedle.results.variant import Variant
from longneedle.results.verdict import Verdict
from longneedle.scoring.aggregate import Figure

_FIGURE_COLUMNS = ("label", "score", "low", "high", "rows")
_SCORES_HEADER = ("model", "suite", "table", *_FIGURE_COLUMNS, "signature", "answered")
_GAP_COLUMNS = ("difference", "low", "high", "rows")
_DIFFERENCES_HEADER = ("model", "baseline", "config", *_GAP_COLUMNS, "suite", "table", "label")
_ROW_COLUMNS = ("id", "config", "target_tokens", "depth", "score", "status", "detail")
_ROWS_HEADER = ("model", *_ROW_COLUMNS, "prediction", "answers", "answered", "flags")
_STARTS_OF_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")

Line = Sequence[object]


class _Table(NamedTuple):
    name: str  # The model's, followed by its variant.
    suite: str
    title: str
    figures: Sequence[Figure]


def write_long_files(models: Models, verdict: Verdict, folder: Path) -> None:
    write_csv(folder / "scores.csv", _SCORES_HEADER, _score_lines(models))
    write_csv(folder / "differences.csv", _DIFFERENCES_HEADER, _difference_lines(verdict))
    write_csv(folder / "rows.csv", _ROWS_HEADER, _row_lines(models))


def write_csv(path: Path, header: Line, lines: Iterable[Line]) -> None:
    # Excel takes a file for UTF-8 only if it has the byte order mark.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, line) for line in lines)


def _inert(cell: object) -> object:
    """A leading quote keeps a spreadsheet from running a reply as a formula."""
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\0", "")
    if text.lstrip(" ").startswith(_STARTS_OF_A_FORMULA):
        return f"'{text}"
    return text


def _tables_of(model: str, run: ScoredRun) -> Iterator[_Table]:
    yield _Table(model, "", "configs", run.config_means)
    for suite, variants in run.variants.items():
        for variant in variants:
            name = with_variant(model, variant.values)
            for title, figures in _figures_of(variant).items():
                yield _Table(name, suite, title, figures)
        for curve, _ in run.setting_curves[suite]:
            yield _Table(model, suite, curve.title, curve.points)


def _figures_of(variant: Variant) -> dict[str, Sequence[Figure]]:
    summary = variant.summary
    figures: dict[str, Sequence[Figure]] = {
        "paper": [variant.headline.figure],
        "paper, strict": [variant.headline.strict],
        "paper by length": variant.by_length,
        "headline": summary.figures,
    }
    figures |= {curve.title: curve.points for curve in summary.curves}
    for title, parts in summary.tables.items():
        figures |= {f"{title}: {part}".removesuffix(": "): own for part, own in parts.items()}
    return figures


def _score_lines(models: Models) -> Iterator[Line]:
    for model, run in models.items():
        signature = run.signature()
        for table in _tables_of(model, run):
            for figure in table.figures:
                columns = [getattr(figure, name) for name in _FIGURE_COLUMNS]
                yield table.name, table.suite, table.title, *columns, signature, figure.answered


def _difference_lines(verdict: Verdict) -> Iterator[Line]:
    for suite in verdict.suites:
        for comparison in suite.comparisons:
            pair = (comparison.name, comparison.baseline_name)
            tables = {
                "paper": list(filter(None, [comparison.overall])),
                "paper by length": comparison.by_length,
                "configs": list(comparison.by_config()),
            }
            for title, differences in tables.items():
                for each in differences:
                    config = each.scope if title == "configs" else ""
                    yield *pair, config, *each.gap, each.rows, suite.suite, title, each.scope


def _row_lines(models: Models) -> Iterator[Line]:
    for model, run in models.items():
        predictions = {reply.id: reply.prediction for reply in run.replies()}
        for row in run.rows:
            columns = [getattr(row, name) for name in _ROW_COLUMNS]
            prediction = predictions.get(row.id, "")
            answers = " | ".join(row.answers)
            yield model, *columns, prediction, answers, row.answered, " ".join(row.flags)
