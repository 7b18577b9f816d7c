"""What a benchmark gives: a `Suite` that describes it, and a `Task` that makes a config's rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from longneedle.rows import COMMON_COLUMNS, Columns, Row
from longneedle.sampler import Sampler
from longneedle.scoring.aggregate import Summary
from longneedle.suites.context import Context
from longneedle.suites.settings import Settings
from longneedle.text.budget import SLACK
from longneedle.text.tokenizer import Tokenizer

BYTES_A_TOKEN = 4
Clues = dict[str, Any]


class Unsolvable(Exception):
    """A solver found no answer in a row, or more than one."""


class Task(ABC):
    """One config, ready to make any of its rows. It is pickled for workers."""

    splits: dict[str, int]
    row_bytes: int  # A rough mean, which sizes the shards.
    rows_share_text = True  # If not, the quickest compression does as well.
    columns: Columns = COMMON_COLUMNS
    length_basis: str | None = None
    slack: int = SLACK  # How far a row may fall short of its budget.
    renderer: Mapping[str, str] = {}
    clues: Clues  # The task's wording, for the solver. Never an answer.

    @abstractmethod
    def rows(self, split: str, start: int, stop: int) -> Iterator[Row]: ...

    def describe_like(self, task: "Task") -> None:
        """For a task that wraps another."""
        self.splits, self.row_bytes, self.columns = task.splits, task.row_bytes, task.columns
        self.length_basis, self.slack, self.clues = task.length_basis, task.slack, task.clues


class Cell(Protocol):
    @property
    def label(self) -> str: ...


CellT = TypeVar("CellT", bound=Cell)


class GridTask(Task, Generic[CellT]):
    """Rows for each cell of a grid. More samples add rows at the end."""

    def __init__(
        self, context: Context, settings: Settings, task: str, cells: Sequence[CellT], samples: int
    ) -> None:
        self.cells, self.task = cells, task
        self.splits = {settings.split: len(cells) * (context.recipe.samples or samples)}
        self._key = (context.recipe.seed, settings.split, context.recipe.suite, task)
        self._defaults: Row = {
            "suite": context.recipe.suite,
            "config": context.name,
            "task": task,
            "language": "en",
            "answer_prefix": "",
            "metric_kwargs": "{}",
            "target_tokens": None,
            "depth": None,
        }

    def stream(self, *key: str | int) -> Sampler:
        return Sampler(*self._key, *key)

    @abstractmethod
    def row(self, cell: CellT, sample: int) -> Row:
        """The columns that differ from the defaults, all but `id`."""

    def rows(self, split: str, start: int, stop: int) -> Iterator[Row]:
        for index in range(start, stop):
            sample, position = divmod(index, len(self.cells))
            yield self.finished_row(self.cells[position], sample)

    def finished_row(self, cell: CellT, sample: int) -> Row:
        row_id = f"{self._defaults['config']}/{cell.label}/{sample}"
        return {"id": row_id, **self._defaults, **self.row(cell, sample)}


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    summary: str
    # Raised whenever the same recipe would give other rows.
    version: int
    configs: Sequence[str]
    config_forms: str
    # A config's name to its settings' type and the values that the name spells.
    parse: Callable[[str], tuple[type[msgspec.Struct], dict[str, Any]] | None]
    plan: Callable[[Context, Any], Task]
    # The answers read from the prompt, or None where only the evidence can be checked.
    solve: Callable[[Row, Clues], list[str] | None]
    summarize: Callable[[Sequence[Row]], Summary]
    sources: Mapping[str, str]
    wording_file: str
    citation: str
    differences: Sequence[str]
    tokenizer: str = "o200k_base"
    kilo: int = 1000
    drawn: bool = False  # Whether its rows always come with page images.
    # Export formats of the suite's own: each writes rows to a path.
    exports: Mapping[str, Callable[[Iterable[Row], Path], None]] = field(default_factory=dict)
    # For a `length_basis` of the suite's own: what a row has spent, or None if nothing is owed.
    spent: Mapping[str, Callable[[Row, Tokenizer, Clues], int | None]] = field(default_factory=dict)
