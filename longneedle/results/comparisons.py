"""The paired difference between two variants, over the rows that both were asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from longneedle.building.variants import with_variant
from longneedle.core.rows import ScoredRow
from longneedle.core.sweeps import IMAGES
from longneedle.results.pairing import KeyedRows
from longneedle.results.variant import Variant, text_beside
from longneedle.scoring.aggregate import Figure, Gap, gap_between, grouped, mean, percent
from longneedle.scoring.intervals import wilson
from longneedle.store.manifest import Entry

# Fewer clusters than this would leave two identical runs over 43 points apart. Their tie is then
# bounded by their rows, for those needles alone, and its sentence says so.
_FEWEST_CLUSTERS_FOR_A_TIE = 5


class Difference(NamedTuple):
    scope: str  # What the rows are: a headline's label, a length or a config.
    gap: Gap
    rows: int
    x: float | None  # The length, if it is of one.

    @property
    def is_clear(self) -> bool:
        return self.gap.low > 0 or self.gap.high < 0

    def as_dict(self) -> dict[str, object]:
        return {"label": self.scope, **self.gap._asdict(), "rows": self.rows}


class _Sides(NamedTuple):
    """Two lists of rows, which pair by their position."""

    own: list[ScoredRow]
    baseline: list[ScoredRow]


@dataclass(eq=False)
class Comparison:
    """A variant's score less its baseline's. It depends on these two, and on no other model."""

    name: str
    variant: Variant
    baseline_name: str
    baseline: Variant

    @cached_property
    def built_otherwise(self) -> list[str]:
        """The settings in which the two sides' rows differ, and "tokenizer" if they do in that."""
        differing: set[str] = set()
        for entry, baseline_entry in self._twin_entries():
            if _sources_differ(entry, baseline_entry):
                return []  # Such rows are another test, and so pair only if their text is the same.
            config = entry.recipe.config
            own = self.variant.settings[config]
            theirs = self.baseline.settings[config]
            differing |= {key for key in own.keys() & theirs.keys() if own[key] != theirs[key]}
            if entry.tokenizer and baseline_entry.tokenizer not in (None, entry.tokenizer):
                differing.add("tokenizer")
        return sorted(differing)

    @property
    def shares_rows(self) -> bool:
        own, baseline = self._keyed_rows()
        return not own.keys().isdisjoint(baseline.keys())

    @property
    def shares_all_rows(self) -> bool:
        own, baseline = self._keyed_rows()
        return own.keys() == baseline.keys()

    @cached_property
    def is_a_tie(self) -> bool:
        """Whether the two sides answered each row that they share, with the same score."""
        return all(
            a.answered and b.answered and (a.score, a.paper_score) == (b.score, b.paper_score)
            for a, b in zip(*_paired(*self._keyed_rows()), strict=True)
        )

    @cached_property
    def overall(self) -> Difference | None:
        """The difference in the headline, if both sides have a score for the same one."""
        if self._why_not_overall():
            return None
        sides = _paired(*self._keyed_rows())
        figure = self.variant.headline_on(sides.own)
        return self._difference(figure, self.baseline.headline_on(sides.baseline))

    @cached_property
    def by_length(self) -> list[Difference]:
        """The differences at the lengths that both sides have a score for."""
        sides = _paired(*self._keyed_rows())
        own = self.variant.by_length_on(sides.own)
        baseline = self.baseline.by_length_on(sides.baseline)
        return list(filter(None, map(self._difference, own, baseline)))

    def by_config(self) -> Iterator[Difference]:
        """The differences in the plain mean: of all shared rows, and of each config's."""
        sides = _paired(*self._keyed_rows())
        positions = range(len(sides.own))
        scopes = grouped(positions, lambda position: sides.own[position].config)
        if len(scopes) > 1:
            scopes = {"all rows": list(positions)} | scopes
        for scope, in_scope in scopes.items():
            figure = mean(scope, [sides.own[position] for position in in_scope])
            baseline = mean(scope, [sides.baseline[position] for position in in_scope])
            difference = self._difference(figure, baseline)
            if difference:
                yield difference

    def _why_not_overall(self) -> str | None:
        sides = {self.name: self.variant, self.baseline_name: self.baseline}
        lacking = [name for name, side in sides.items() if side.headline.figure.score is None]
        if len(lacking) == 2:
            return "neither has an overall score"
        if lacking:
            return f"{lacking[0]} has no overall score"
        if self.variant.scope != self.baseline.scope:
            return "their headlines are of different tasks or lengths"
        return None

    @property
    def sentence(self) -> str:
        pair = f"{self.name} and {self.baseline_name}"
        if self.overall is None:
            reason = self._why_not_overall() or "too few of their shared rows are answered"
            return f"{pair} are not compared overall, since {reason}."
        gap = self.overall.gap
        if self.is_a_tie:
            return (
                f"{pair} have the same score on each of {self.overall.rows:,} shared rows. On "
                "other needles they may differ."
            )
        interval = f"95% interval {percent(gap.low, '+')} to {percent(gap.high, '+')}"
        basis = f"{interval}, on {self.overall.rows:,} shared rows"
        if not self.overall.is_clear:
            points = percent(gap.difference, "+")
            return f"No clear difference between {pair}: {points} points ({basis})."
        side = "better" if gap.difference > 0 else "worse"
        size = f"{percent(abs(gap.difference))} points"
        return f"{self.name} is {side} than {self.baseline_name} by {size} ({basis})."

    def _twin_entries(self) -> Iterator[tuple[Entry, Entry]]:
        theirs = {entry.recipe.config: entry for entry in self.baseline.entries.values()}
        for entry in self.variant.entries.values():
            twin = theirs.get(entry.recipe.config)
            if twin and twin.has_known_origin == entry.has_known_origin:
                yield entry, twin

    def _keyed_rows(self) -> tuple[KeyedRows, KeyedRows]:
        if self.built_otherwise:
            return self.variant.by_place, self.baseline.by_place
        return self.variant.by_content, self.baseline.by_content

    def _difference(self, figure: Figure, baseline: Figure) -> Difference | None:
        """None unless both sides have a score."""
        if figure.score is None or baseline.score is None:
            return None
        gap = gap_between(figure, baseline)
        if self.is_a_tie and len(figure.errors.clusters) < _FEWEST_CLUSTERS_FOR_A_TIE:
            _, most = wilson(0, figure.rows)
            gap = Gap(0.0, -most, most)
        return Difference(figure.label, gap, figure.rows, figure.x)


def _sources_differ(one: Entry, other: Entry) -> bool:
    shared_names = one.sources.keys() & other.sources.keys()
    return any(one.sources[name].sha256 != other.sources[name].sha256 for name in shared_names)


def _paired(rows: KeyedRows, baseline_rows: KeyedRows) -> _Sides:
    keys = [key for key in rows if key in baseline_rows]
    return _Sides([rows[key] for key in keys], [baseline_rows[key] for key in keys])


def reference_of(variant: Variant, variants: Sequence[Variant]) -> Variant | None:
    """What a variant of a sweep is held against: its own text, or else the default settings."""
    text = text_beside(variant.values, variants)
    if text:
        return text
    images = variant.values.get(IMAGES)
    same_form = [other for other in variants if other.values.get(IMAGES) == images]
    reference = next((other for other in same_form if other.is_lead), same_form[0])
    if reference is variant:
        return None
    return reference


def within_a_sweep(model: str, variants: Sequence[Variant]) -> dict[Variant, Comparison]:
    """Each of one model's variants against its reference, where the two share rows."""
    comparisons = {}
    for variant in variants:
        reference = reference_of(variant, variants)
        if reference is None:
            continue
        name = with_variant(model, variant.values)
        comparison = Comparison(name, variant, with_variant(model, reference.values), reference)
        if comparison.shares_rows:
            comparisons[variant] = comparison
    return comparisons
