"""A `Task` makes the rows of one config, each as a `Draft`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec

from longneedle.authoring.length_bases import Clues, LengthBasis
from longneedle.authoring.setup import Setup
from longneedle.core.columns import Columns, check_types
from longneedle.core.errors import LongneedleError
from longneedle.core.rows import SharedContext
from longneedle.core.sampler import Sampler
from longneedle.core.settings import Settings
from longneedle.scoring.metric import Metric
from longneedle.text.budget import SLACK
from longneedle.text.prompt import Prompt

BYTES_A_TOKEN = 4


class Draft(msgspec.Struct, kw_only=True):
    """A row as its suite makes it. The build adds the id, the gold reply and any page images.

    Attributes:
        prompt: The row's text.
        answers: What the metric holds a reply against.
        metric: What scores a reply.
        max_new_tokens: The room for the reply.
        options: The metric's options.
        target_tokens: The length that the row fills, if it has one.
        depth: Where its needle was asked to go, from 0 to 1, if it has one such depth.
        answer_prefix: The words that an answer is expected to begin with.
        language: The row's language.
        columns: The values of the suite's own columns.
        style: Settings of its page images. The user's override them.
        task: The task's name. A `GridTask` fills this in.
        key: The row's id within its config, as `<cell>/<sample>`. A `GridTask` fills this in.
    """

    prompt: Prompt
    answers: list[str]
    metric: Metric
    max_new_tokens: int
    options: Mapping[str, Any] = {}
    target_tokens: int | None = None
    depth: float | None = None
    answer_prefix: str = ""
    language: str = "en"
    columns: Sequence[Columns] = ()
    style: Mapping[str, Any] = {}
    task: str = ""
    key: str = ""

    def check(self) -> None:
        """Fail now, by the column's name, on what could not be stored or scored."""
        for name, kind in _STORED_FIELDS:
            check_types(getattr(self, name), kind, name)
        check_types(self.prompt, Prompt, "")
        for group in self.columns:
            check_types(group, type(group), "")
        if not isinstance(self.metric, Metric):
            raise LongneedleError(f"The metric must be a Metric, not {self.metric!r}.")
        self.metric.check_options(self.options)
        if not (self.key and self.task):
            raise LongneedleError("The draft lacks its key or its task.")


_STORED_FIELDS = [
    (field.name, field.type)
    for field in msgspec.structs.fields(Draft)
    if field.name not in ("prompt", "metric", "options", "columns", "style")
]


class Task(ABC):
    """One config, ready to make any of its rows. It is pickled for workers.

    Attributes:
        splits: The number of rows in each split.
        row_bytes: A rough mean size, by which the shards are cut.
        rows_share_text: If not, the quickest compression does as well as any.
        rows_a_context: How many rows share each context.
        columns: The `Columns` types that its rows add.
        columns_differ: Whether a row may leave out one of `columns`, which is then null.
        length_basis: What its length counts, or None if it has no budget.
        slack: How many tokens a row may fall short of its budget.
        headroom: The tokens that it leaves free of each length, as the recipe asks.
        clues: The task's wording, for the solver. They never hold an answer.
    """

    splits: dict[str, int]
    row_bytes: int
    rows_share_text = True
    rows_a_context = 1
    columns: Sequence[type[Columns]] = ()
    columns_differ = False
    length_basis: LengthBasis | None = None
    slack: int = SLACK
    headroom = 0
    clues: Clues = MappingProxyType({})

    @abstractmethod
    def drafts(self, split: str, start: int, stop: int) -> Iterator[Draft]:
        """Yield a split's rows from index `start` up to `stop`."""

    def draft(self, split: str, index: int) -> Draft:
        """Make one row of a split."""
        return next(self.drafts(split, index, index + 1))


class Cell(Protocol):
    """A place in a grid, such as a length and a depth."""

    @property
    def label(self) -> str: ...


class OnlyCell(NamedTuple):
    """The grid of a config whose rows differ by their sample alone."""

    label: str


CellT = TypeVar("CellT", bound=Cell)


class GridTask(Task, Generic[CellT]):
    """A task with rows for each cell of a grid. Extend it with `row`.

    More samples add rows, and change none of the others.

    Args:
        setup: The config's setup.
        settings: The config's settings.
        task: The task's name.
        cells: The grid. Each cell has a `label`, which goes into its rows' ids.
        samples: The rows for each cell, unless the user asks for another number.
    """

    def __init__(
        self, setup: Setup, settings: Settings, task: str, cells: Sequence[CellT], samples: int
    ) -> None:
        self.cells = cells
        self.task = task
        self.headroom = setup.recipe.headroom
        self.splits = {settings.split: len(cells) * (setup.recipe.samples or samples)}
        self._key = (setup.recipe.seed, settings.split, setup.recipe.suite, task)
        setup.note_sampling(samples)

    def stream(self, *key: str | int) -> Sampler:
        """Give random draws that depend on the seed, the split, the task and `key` alone."""
        return Sampler(*self._key, *key)

    @abstractmethod
    def row(self, cell: CellT, sample: int) -> Draft:
        """Make the row with this number in a cell. Draw only from `stream`."""

    def share_contexts(self, questions: int) -> None:
        """Declare that each run of so many samples of a cell has one context.

        Those rows are stored together, and `row` must give each its `context_columns`.
        """
        self.rows_a_context = questions
        if questions > 1:
            self.columns = (*self.columns, SharedContext)
            self.rows_share_text = True

    def context_columns(self, name: str | int) -> list[Columns]:
        """Give the columns that make the task's context of this `name` a row's cluster."""
        if self.rows_a_context == 1:
            return []
        return [SharedContext(f"{self.task}-{name}")]

    def cell_and_sample_at(self, index: int) -> tuple[int, int]:
        """Give the number of the cell, and the sample, of the row at `index`."""
        context, offset = divmod(index, self.rows_a_context * len(self.cells))
        cell_number, question = divmod(offset, self._rows_on(context))
        return cell_number, context * self.rows_a_context + question

    def indices_on_context(self, cell_number: int, sample: int) -> list[int]:
        """Give the index of each row that has the context of this one, its own included."""
        context = sample // self.rows_a_context
        rows = self._rows_on(context)
        first = context * self.rows_a_context * len(self.cells) + cell_number * rows
        return list(range(first, first + rows))

    def _rows_on(self, context: int) -> int:
        """A cell's last context has only the samples that are left."""
        left = sum(self.splits.values()) // len(self.cells) - context * self.rows_a_context
        if 0 < left < self.rows_a_context:
            return left
        return self.rows_a_context

    def drafts(self, split: str, start: int, stop: int) -> Iterator[Draft]:
        for index in range(start, stop):
            cell_number, sample = self.cell_and_sample_at(index)
            cell = self.cells[cell_number]
            draft = self.row(cell, sample)
            if not isinstance(draft, Draft):
                raise LongneedleError(f"A row must be a Draft, not {type(draft).__name__}.")
            draft.key = f"{cell.label}/{sample}"
            draft.task = draft.task or self.task
            yield draft
