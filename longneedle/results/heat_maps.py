"""Heat maps: scores by length and by depth or task, on the same axes for every model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from longneedle.building.registry import kilo_of
from longneedle.core.lengths import length_label
from longneedle.core.names import natural_order
from longneedle.core.rows import ScoredRow
from longneedle.results.verdict import SuiteVerdict
from longneedle.scoring.aggregate import Figure, grouped, mean

_LEAST_STEP_OF_A_GRID = 0.04  # Depths that lie closer than this were drawn at random.


class Tick(NamedTuple):
    value: Any  # A length, a depth or a task.
    label: str


# For each model, the figure at each line and length.
Cells = dict[str, dict[tuple[Any, int], Figure]]


class HeatMap(NamedTuple):
    suite: str
    title: str
    axis: str  # "depth" or "task".
    lines: list[Tick]
    lengths: list[Tick]
    cells: Cells
    task: str = ""  # A map by depth is of one task and language.
    language: str = ""


class DepthBands:
    """Puts depths in bands. A grid's own depths are kept, and random ones are pooled by 10%."""

    def __init__(self, rows: Iterable[ScoredRow]) -> None:
        depths: dict[tuple[str, str], set[float]] = {}
        for row in rows:
            if row.depth is not None:
                depths.setdefault((row.suite, row.task), set()).add(row.depth)
        self._tasks_on_a_grid = {task for task, own in depths.items() if _is_a_grid(own)}

    def percent(self, row: ScoredRow) -> int | None:
        if row.depth is None:
            return None
        decimals = 2 if (row.suite, row.task) in self._tasks_on_a_grid else 1
        return round(100 * round(row.depth, decimals))


def _is_a_grid(depths: set[float]) -> bool:
    steps = {round(deeper - depth, 6) for depth, deeper in pairwise(sorted(depths))}
    if min(steps, default=1) < _LEAST_STEP_OF_A_GRID:
        return False
    are_multiples_of_five = all(round(100 * depth, 6) % 5 == 0 for depth in depths)
    return len(steps) <= 1 or are_multiples_of_five


def length_tick(suite: str, length: int | None) -> Tick:
    if not length:
        return Tick(0, "any")
    return Tick(length, length_label(length, kilo_of(suite)))


def heat_maps(verdict: SuiteVerdict, bands: DepthBands) -> Iterator[HeatMap]:
    """The suite's map by task, and then a map by depth for each task and language."""
    suite = verdict.suite
    rows = {standing.name: standing.variant.rows for standing in verdict.standings}
    cells = _cells(rows, lambda row: row.task)
    lines = [Tick(task, task) for task in sorted(_lines(cells), key=natural_order)]
    yield HeatMap(suite, "task by length", "task", lines, _lengths(suite, cells), cells)

    by_task: dict[tuple[str, str], dict[str, list[ScoredRow]]] = {}
    for name, own_rows in rows.items():
        for row in own_rows:
            if row.depth is not None and row.target_tokens:
                by_task.setdefault((row.task, row.language), {}).setdefault(name, []).append(row)
    for task, language in sorted(by_task):
        cells = _cells(by_task[task, language], bands.percent)
        lines = [Tick(depth, f"{depth}%") for depth in _lines(cells)]
        title = f"{task} ({language})"
        yield HeatMap(suite, title, "depth", lines, _lengths(suite, cells), cells, task, language)


def _cells(rows: Mapping[str, Sequence[ScoredRow]], line_of: Callable[[ScoredRow], Any]) -> Cells:
    cells = {}
    for name, own_rows in rows.items():
        by_place = grouped(own_rows, lambda row: (line_of(row), row.target_tokens or 0))
        cells[name] = {place: mean("", at_place) for place, at_place in by_place.items()}
    return cells


def whole_points(score: float) -> int:
    """A cell's score as a whole number, which is 100 only if every row is right."""
    if score < 1:
        return min(round(100 * score), 99)
    return 100


def _lines(cells: Cells) -> list[Any]:
    return sorted({line for own in cells.values() for line, _ in own})


def _lengths(suite: str, cells: Cells) -> list[Tick]:
    lengths = sorted({length for own in cells.values() for _, length in own})
    return [length_tick(suite, length) for length in lengths]
