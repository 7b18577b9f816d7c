"""Heat maps: scores by length and by depth or task, on the same axes for every model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from longneedle.core.names import natural_order
from longneedle.core.rows import ScoredRow
from longneedle.core.settings import length_label
from longneedle.evaluation.report.verdict import Models, kilo_of
from longneedle.scoring.aggregate import LEAST_ANSWERED, grouped

Place = tuple[Any, int]  # A depth or a task, and a length.


class GridValue(NamedTuple):
    score: float | None  # None where too few rows were answered.
    answered: int
    asked: int


class Grid(NamedTuple):
    suite: str
    title: str
    axis: str  # "depth" or "task"
    task: str  # Empty where the axis is the task.
    language: str
    lines: list[tuple[Any, str]]  # Each with its label.
    lengths: list[tuple[int, str]]
    cells: dict[str, dict[Place, GridValue]]  # By model.


def depth_rounders(rows: Sequence[ScoredRow]) -> dict[tuple[str, str], int]:
    """Decimals for each task. A grid's own depths are kept, and drawn ones pooled by 10%."""
    depths: dict[tuple[str, str], set[float]] = {}
    for row in rows:
        if row.depth is not None:
            depths.setdefault((row.suite, row.task), set()).add(row.depth)
    steps = {
        task: {round(b - a, 6) for a, b in pairwise(sorted(own))} for task, own in depths.items()
    }
    return {
        t: 2
        if min(steps[t], default=1) >= 0.04
        and (len(steps[t]) <= 1 or all(round(d * 100, 6) % 5 == 0 for d in depths[t]))
        else 1
        for t in depths
    }


def depth_band(row: ScoredRow, decimals: Mapping[tuple[str, str], int]) -> int | None:
    return (
        None if row.depth is None else round(100 * round(row.depth, decimals[row.suite, row.task]))
    )


def _value(rows: Sequence[ScoredRow]) -> GridValue:
    scores = [row.score for row in rows if row.answered]
    measured = len(scores) >= LEAST_ANSWERED * len(rows) - 1e-9
    return GridValue(sum(scores) / len(scores) if measured else None, len(scores), len(rows))


def _cells(
    rows: Mapping[str, Sequence[ScoredRow]], line: Callable[[ScoredRow], Any]
) -> dict[str, dict[Place, GridValue]]:
    return {
        model: {
            place: _value(cell)
            for place, cell in grouped(own, lambda row: (line(row), row.target_tokens or 0)).items()
        }
        for model, own in rows.items()
    }


def _axes(
    cells: Mapping[str, Mapping[Place, GridValue]], kilo: int
) -> tuple[list[Any], list[tuple[int, str]]]:
    places = {place for own in cells.values() for place in own}
    lengths = sorted({length for _, length in places})
    labels = [(length, length_label(length, kilo) if length else "any") for length in lengths]
    return sorted({line for line, _ in places}), labels


def grids(models: Models, suite: str, decimals: Mapping[tuple[str, str], int]) -> Iterator[Grid]:
    rows = {
        name: own for name in models if (own := [r for r in models[name].rows if r.suite == suite])
    }
    cells = _cells(rows, lambda row: row.task)
    tasks, lengths = _axes(cells, kilo_of(suite))
    yield Grid(
        suite,
        "task by length",
        "task",
        "",
        "",
        [(t, t) for t in sorted(tasks, key=natural_order)],
        lengths,
        cells,
    )
    placed = {
        name: grouped(
            own, lambda r: (r.task, r.language) if r.depth is not None and r.target_tokens else None
        )
        for name, own in rows.items()
    }
    for task, language in sorted({key for own in placed.values() for key in own}):
        chosen = {
            name: own[task, language] for name, own in placed.items() if (task, language) in own
        }
        cells = _cells(chosen, lambda row: depth_band(row, decimals))
        depths, lengths = _axes(cells, kilo_of(suite))
        yield Grid(
            suite,
            f"{task} ({language})",
            "depth",
            task,
            language,
            [(d, f"{d}%") for d in depths],
            lengths,
            cells,
        )
