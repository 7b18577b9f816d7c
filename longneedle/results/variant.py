"""One model's rows of one suite that were built alike, and the figures that they add up to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from longneedle.building.variants import Values, alike_configs, holds, settings_of, variant_label
from longneedle.core.rows import ScoredRow
from longneedle.core.sweeps import IMAGES
from longneedle.results.conditions import Conditions
from longneedle.results.findings import AnyFindings
from longneedle.results.headlines import (
    Headline,
    Scope,
    figures_by_length,
    headline_figure,
    headline_of,
    headline_scope,
)
from longneedle.results.pairing import KeyedRows, by_content, by_place
from longneedle.results.summaries import probe_summary, suite_summary
from longneedle.scoring.aggregate import Figure, Summary
from longneedle.store.manifest import Entry

_SHARE_THAT_IS_NAMED = 0.1  # A verdict names a flag that touches more of the rows than this.


@dataclass(repr=False, eq=False)
class Variant:
    """A suite has one variant, unless its configs differ in a setting, as those of a sweep do."""

    suite: str
    values: Values  # Its value of each setting in which the suite's configs differ.
    is_lead: bool  # Whether it is the variant nearest to the suite's defaults.
    rows: list[ScoredRow]
    entries: Mapping[str, Entry]
    conditions: Conditions | None
    probe: AnyFindings | None

    @property
    def label(self) -> str:
        return variant_label(self.values)

    @property
    def text_only(self) -> bool:
        return self.conditions is not None and self.conditions.text_only

    @property
    def is_pages_as_text(self) -> bool:
        """Whether rows that have pages were asked as text."""
        return self.text_only and any(entry.recipe.images for entry in self.entries.values())

    @cached_property
    def settings(self) -> dict[str, Values]:
        """The settings of each config, by the suite's own name for that config."""
        recipes = [entry.recipe for entry in self.entries.values()]
        return {recipe.config: settings_of(recipe, self.text_only) for recipe in recipes}

    @cached_property
    def headline(self) -> Headline:
        return headline_of(self.suite, self.rows, self.entries, self.conditions)

    @cached_property
    def summary(self) -> Summary:
        summary = suite_summary(self.suite, self.rows)
        if self.probe is None:
            return summary
        return probe_summary(summary, self.probe)

    @cached_property
    def by_length(self) -> list[Figure]:
        return figures_by_length(self.suite, self.rows)

    @cached_property
    def scope(self) -> Scope:
        return headline_scope(self.suite, self.rows)

    @cached_property
    def by_content(self) -> KeyedRows:
        return by_content(self.rows)

    @cached_property
    def by_place(self) -> KeyedRows:
        return by_place(self.rows, self.entries)

    def headline_on(self, rows: Sequence[ScoredRow]) -> Figure:
        """The headline over some of the rows, such as those that another model was asked too."""
        if len(rows) == len(self.rows):
            return self.headline.figure
        return headline_figure(self.suite, rows)

    def by_length_on(self, rows: Sequence[ScoredRow]) -> list[Figure]:
        if len(rows) == len(self.rows):
            return self.by_length
        return figures_by_length(self.suite, rows)

    def summarize(self) -> Summary:
        """Compute the `summary` now, for a caller that is about to drop the replies' texts."""
        return self.summary

    def common_flags(self) -> dict[str, float]:
        """The flags that touch over a tenth of the rows, each with its share of them."""
        counts = Counter(flag for row in self.rows for flag in row.flags)
        shares = {flag: count / len(self.rows) for flag, count in counts.items()}
        return {flag: share for flag, share in shares.items() if share > _SHARE_THAT_IS_NAMED}


def variants_of(
    rows: Sequence[ScoredRow],
    entries: Mapping[str, Entry],
    conditions: Conditions | None,
    probe: AnyFindings | None,
) -> list[Variant]:
    """The variants of one suite's rows."""
    configs = {row.config for row in rows}
    entries = {name: entry for name, entry in entries.items() if name in configs}
    text_only = conditions is not None and conditions.text_only
    variants = []
    for alike in alike_configs(entries, text_only):
        own_entries = {name: entries[name] for name in alike.configs}
        variant = Variant(
            suite=rows[0].suite,
            values=alike.values,
            is_lead=alike.is_lead,
            rows=[row for row in rows if row.config in own_entries],
            entries=own_entries,
            conditions=conditions,
            probe=probe,
        )
        variants.append(variant)
    return variants


def text_beside(values: Values, variants: Sequence[Variant]) -> Variant | None:
    """For the `values` of pages, the variant that has the same rows as text."""
    if not values.get(IMAGES):
        return None
    as_text = values | {IMAGES: False}
    return next((variant for variant in variants if holds(as_text, variant.values)), None)


def lead_of(variants: Sequence[Variant]) -> Variant:
    return next(variant for variant in variants if variant.is_lead)
