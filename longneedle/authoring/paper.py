"""A `Paper` says how a benchmark's published figure was made, so that ours can be held to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from operator import attrgetter
from typing import Literal

from longneedle.core.groups import GROUP_COLUMNS, Group, groups_of
from longneedle.core.lengths import length_label
from longneedle.core.reasons import Reason
from longneedle.core.rows import ScoredRow
from longneedle.scoring.aggregate import Figure, grouped
from longneedle.scoring.formula import Coverage, Formula
from longneedle.scoring.metric import Metric

_group_values = attrgetter(*GROUP_COLUMNS)


@dataclass(frozen=True)
class Paper:
    """A benchmark's headline, and the conditions under which it compares with published ones.

    Attributes:
        formula: From the groups of rows at hand to the headline's formula.
        columns: The suite's own columns that the formula reads, from `Group.own` or as levels.
        metric: The paper's metric, where it is not the one that the rows name.
        metric_columns: Columns that are passed to that metric as options.
        sources: Sources that the rows must come from. Any source that is used must be official.
        tokenizer: Whose tokens upstream's lengths count: the model's, the suite's default
            tokenizer's, or None if lengths are only labels.
        reply_room: Upstream's `max_new_tokens` for each glob of tasks; the first match counts.
            Where none matches, upstream sets no limit.
        more_room_allowed: Whether `reply_room` is only the least that upstream gives.
        temperature: Upstream's, with 0 for greedy decoding, or None if it states none.
        prefill: Whether upstream opens the model's turn with the row's `answer_prefix`.
    """

    formula: Callable[[Sequence[Group]], Formula]
    _: KW_ONLY
    columns: Sequence[str] = ()
    metric: Metric | None = None
    metric_columns: Sequence[str] = ()
    sources: Sequence[str] = ()
    tokenizer: Literal["model", "suite"] | None = None
    reply_room: Mapping[str, int] = field(default_factory=dict)
    more_room_allowed: bool = False
    temperature: float | None = None
    prefill: bool = False

    def formula_of(self, rows: Sequence[ScoredRow]) -> Formula:
        """Give the headline's formula for these rows."""
        columns = (*GROUP_COLUMNS, *self.columns)
        # Most rows are alike in these columns, so only one of each kind is read in full.
        kinds = {(_group_values(row), *map(row.value, self.columns)): row for row in rows}
        records = ({name: row.value(name) for name in columns} for row in kinds.values())
        return self.formula(groups_of(records, self.columns))

    def figure(self, rows: Sequence[ScoredRow]) -> Figure:
        """Give the headline over these rows."""
        return self.formula_of(rows).figure(rows)

    def by_length(self, rows: Sequence[ScoredRow], kilo: int) -> list[Figure]:
        """Give the formula at each length, over the headline's tasks, with `kilo` tokens in 1k."""
        tasks = {group.task for group in self.formula_of(rows).groups}
        return at_each_length([row for row in rows if row.task in tasks], self.figure, kilo)


def at_each_length(
    rows: Sequence[ScoredRow], figure_of: Callable[[Sequence[ScoredRow]], Figure], kilo: int
) -> list[Figure]:
    return [
        replace(figure_of(at_length), label=length_label(length, kilo), x=length)
        for length, at_length in grouped(rows, lambda row: row.target_tokens).items()
    ]


UNPUBLISHED = Reason("formula", "the suite names no published figure to compare with")


def _mean_of_rows(groups: Sequence[Group]) -> Formula:
    return Formula("mean", "The mean of all rows.", groups, reasons=[UNPUBLISHED])


NO_PAPER = Paper(_mean_of_rows)


def length_labels(groups: Sequence[Group], kilo: int) -> list[str]:
    """Give the groups' lengths, shortest first, as config names spell them with `kilo` in 1k."""
    lengths = sorted({group.length for group in groups})
    return [length_label(length, kilo) if length else "0k" for length in lengths]


def task_coverage(groups: Sequence[Group], tasks: Sequence[str], kilo: int) -> list[Coverage]:
    """Give the coverage of a figure that needs each of `tasks` at each of the groups' lengths."""
    at_hand = list(dict.fromkeys(group.task for group in groups))
    lengths = length_labels(groups, kilo)
    grid = [f"{task} at {length}" for length in lengths for task in at_hand]
    filled = [f"{group.task} at {length_labels([group], kilo)[0]}" for group in groups]
    return [Coverage("tasks", tasks, at_hand), Coverage("tasks", grid, filled, "configs")]
