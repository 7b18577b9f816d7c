"""The report's tables: paired differences, and everything as CSV."""

import csv
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from longneedle.evaluation.scores import Scored
from longneedle.scoring.aggregate import Z_95, grouped

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Difference(NamedTuple):
    model: str
    baseline: str
    config: str
    difference: float
    low: float
    high: float
    rows: int


def paired_differences(models: Mapping[str, Scored]) -> Iterator[Difference]:
    """Each model less the first, over the rows that both were given."""
    (baseline, first), *others = models.items()

    def key(scored: Scored, row: Any) -> tuple[str, str]:
        return scored.entries[row.config].content_hash, row.id

    known = {key(first, row): row.score for row in first.rows if row.status != "missing"}
    for model, scored in others:
        pairs = [
            (row.config, row.score - known[key(scored, row)])
            for row in scored.rows
            if key(scored, row) in known and row.status != "missing"
        ]
        by_config = grouped(pairs, lambda pair: pair[0])
        overall = {"all rows": pairs} if len(by_config) > 1 else {}
        for config, group in (overall | by_config).items():
            gaps = [pair[1] for pair in group]
            gap = statistics.fmean(gaps)
            # One imagined win and one loss keep the interval open when all the gaps are equal.
            half_width = Z_95 * statistics.stdev([*gaps, 1, -1]) / math.sqrt(len(gaps) + 2)
            low, high = max(gap - half_width, -1), min(gap + half_width, 1)
            yield Difference(model, baseline, config, gap, low, high, len(gaps))


def _as_text(cell: Any) -> Any:
    """A leading quote keeps a spreadsheet from running a reply as a formula."""
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\0", "")
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _write(path: Path, header: Sequence[str], lines: Sequence[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark.
        csv.writer(file).writerows([header, *([_as_text(cell) for cell in line] for line in lines)])


def write_tables(models: Mapping[str, Scored], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figures = []
    for model, scored in models.items():
        tables = [("", "configs", scored.config_means())]
        for suite, summary in scored.summaries.items():
            tables += [(suite, "headline", summary.figures)]
            tables += [(suite, curve.title, curve.points) for curve in summary.curves]
        figures += [
            (model, suite, title, f.label, f.score, f.low, f.high, f.rows, scored.signature())
            for suite, title, table in tables
            for f in table
        ]
    header = ("model", "suite", "table", "label", "score", "low", "high", "rows", "signature")
    _write(folder / "scores.csv", header, figures)
    _write(folder / "differences.csv", Difference._fields, list(paired_differences(models)))
    columns = ("id", "config", "target_tokens", "depth", "score", "status", "detail", "prediction")
    rows = [
        (model, *(getattr(row, name) for name in columns), " | ".join(row.answers))
        for model, scored in models.items()
        for row in scored.rows
    ]
    _write(folder / "rows.csv", ("model", *columns, "answers"), rows)
