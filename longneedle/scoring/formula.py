"""A headline's formula as data, so that `score` and a dataset's card compute the same figure."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import msgspec

from longneedle.core.errors import some
from longneedle.core.groups import Group
from longneedle.core.reasons import Reason
from longneedle.core.rows import ScoredRow
from longneedle.scoring.aggregate import Figure, grouped, mean, mean_of


class Coverage(NamedTuple):
    """The tasks or lengths of a published figure, beside those at hand."""

    kind: Literal["tasks", "lengths"]
    published: Sequence[str]
    at_hand: Collection[str]
    noun: str = ""  # What to call them, if not by their kind.

    @property
    def missing(self) -> list[str]:
        return [name for name in self.published if name not in self.at_hand]

    @property
    def share(self) -> str:
        """Such as "1 of 13 tasks"."""
        present = len(self.published) - len(self.missing)
        return f"{present} of {len(self.published)} {self.noun or self.kind}"

    def reasons(self) -> Iterator[Reason]:
        if self.missing:
            yield Reason(self.kind, f"it has {self.share}, and lacks {some(self.missing, 6)}")
        extra = [name for name in dict.fromkeys(self.at_hand) if name not in self.published]
        if extra:
            yield Reason(self.kind, f"the published figure does not include {some(extra, 6)}")


@dataclass(frozen=True)
class Formula:
    """How the rows at hand become one figure.

    Attributes:
        name: What the figure is called.
        rule: How it is computed, as a sentence for the card.
        groups: The groups that count. A config counts whole or not at all.
        levels: Columns to average by, outermost first. With none, it is the mean of the rows.
        weighted: Whether each value of the outermost level is also its weight.
        coverage: How much of the published figure is at hand.
        reasons: What else keeps the figure from being a published one.
    """

    name: str
    rule: str
    groups: Sequence[Group]
    _: KW_ONLY
    levels: Sequence[str] = ()
    weighted: bool = False
    coverage: Sequence[Coverage] = ()
    reasons: Sequence[Reason] = ()

    @property
    def configs(self) -> list[str]:
        return list(dict.fromkeys(group.config for group in self.groups))

    @property
    def label(self) -> str:
        """The name, and how partial the figure is."""
        shares = [coverage.share for coverage in self.coverage if coverage.missing]
        if not shares:
            return self.name
        return f"{self.name} ({', '.join(shares)})"

    def all_reasons(self) -> list[Reason]:
        uncovered = [reason for coverage in self.coverage for reason in coverage.reasons()]
        return [*self.reasons, *uncovered]

    def figure(self, rows: Sequence[ScoredRow]) -> Figure:
        configs = set(self.configs)
        counted = [by_the_papers_metric(row) for row in rows if row.config in configs]
        return _nested_mean(self.label, counted, self.levels, self.weighted)


def by_the_papers_metric(row: ScoredRow) -> ScoredRow:
    """The row, with the paper's score as its `score`."""
    if row.paper_score is None:
        return row
    return msgspec.structs.replace(row, score=row.paper_score)


def _nested_mean(
    label: str, rows: Sequence[ScoredRow], levels: Sequence[str], weighted: bool = False
) -> Figure:
    if not levels:
        return mean(label, rows)
    column, *inner_levels = levels
    # Values are compared as text, so that a null is a value like any other.
    parts = list(grouped(rows, lambda row: str(row.value(column))).values())
    figures = [_nested_mean(label, part, inner_levels) for part in parts]
    weights = [part[0].value(column) for part in parts] if weighted else None
    return mean_of(label, figures, weights)


def narrowed(
    groups: Sequence[Group], key: Callable[[Group], object], published: Collection[object]
) -> list[Group]:
    """The groups whose key is `published`. If there is no such group, it gives them all."""
    return [group for group in groups if key(group) in published] or list(groups)
