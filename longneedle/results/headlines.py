"""Each suite's headline: the paper's own figure, and whether it compares with published ones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from longneedle.authoring.paper import NO_PAPER
from longneedle.authoring.suite import Suite
from longneedle.building import comparability
from longneedle.building.registry import SUITES, kilo_of
from longneedle.core.reasons import Reason, in_order
from longneedle.core.rows import ScoredRow
from longneedle.results.conditions import Conditions, asking_reasons
from longneedle.results.row_scores import strictly_scored
from longneedle.scoring.aggregate import Figure, mean, points_by_length
from longneedle.scoring.formula import Formula
from longneedle.store.manifest import Entry


class Part(NamedTuple):
    """Some of the rows that a headline is of."""

    length: int
    task: str
    language: str
    own_columns: tuple[Any, ...]


Scope = frozenset[Part]


class Headline(NamedTuple):
    figure: Figure
    strict: Figure  # The same figure, where only replies that commit to an answer count.
    reasons: list[Reason]

    def as_dict(self) -> dict[str, Any]:
        return {
            **self.figure.as_dict(),
            "strict": self.strict.as_dict(),
            "comparable": not self.reasons,
            "reasons": msgspec.to_builtins(self.reasons),
        }


def headline_figure(name: str, rows: Sequence[ScoredRow]) -> Figure:
    """The headline of the suite `name` over `rows`."""
    suite = SUITES.find(name)
    if suite is None:
        return mean("mean", rows)
    return suite.headline(rows)


def figures_by_length(name: str, rows: Sequence[ScoredRow]) -> list[Figure]:
    suite = SUITES.find(name)
    if suite is None:
        return points_by_length(rows, kilo_of(name))
    return suite.by_length(rows)


def headline_scope(name: str, rows: Sequence[ScoredRow]) -> Scope:
    """What the headline is of. Two models have the same overall figure only if this is equal."""
    suite = SUITES.find(name)
    paper = suite.paper if suite else NO_PAPER
    return frozenset(
        Part(group.length, group.task, group.language, tuple(group.own.values()))
        for group in paper.formula_of(rows).groups
    )


def headline_of(
    name: str,
    rows: Sequence[ScoredRow],
    entries: Mapping[str, Entry],
    conditions: Conditions | None,
) -> Headline:
    figure = headline_figure(name, rows)
    strict = figure
    if any("does_not_commit" in row.flags for row in rows):
        strict = headline_figure(name, list(map(strictly_scored, rows)))
    suite = SUITES.find(name)
    if suite is None:
        return Headline(figure, strict, [Reason("formula", f"{name} is not installed")])
    reasons = _reasons(suite, suite.paper.formula_of(rows), rows, entries, conditions)
    return Headline(figure, strict, in_order(reasons))


def _reasons(
    suite: Suite,
    formula: Formula,
    suite_rows: Sequence[ScoredRow],
    all_entries: Mapping[str, Entry],
    conditions: Conditions | None,
) -> Iterator[Reason]:
    """Only the configs that the formula counts can spoil its figure."""
    entries = {config: all_entries[config] for config in formula.configs}
    rows = [row for row in suite_rows if row.config in entries]
    text_only = conditions is not None and conditions.text_only
    given_room = conditions.reply_room if conditions else None
    yield from formula.all_reasons()
    yield from comparability.config_reasons(suite, list(entries.values()))
    yield from comparability.page_reasons(suite, entries.values(), text_only)
    yield from comparability.room_reasons(suite.paper, formula.groups, given_room)
    yield from asking_reasons(suite.paper, rows, conditions)
    built = sum(entry.rows for entry in entries.values())
    is_probe = conditions is not None and conditions.is_probe
    if len(rows) < built and not is_probe:
        yield Reason("rows", f"only {len(rows):,} of the {built:,} rows are scored")
    unanswered = sum(not row.answered for row in rows)
    if unanswered:
        yield Reason("unanswered", f"{unanswered:,} of its {len(rows):,} rows have no answer")
