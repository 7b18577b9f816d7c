"""One model's scored rows, and the figures that they add up to."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import msgspec

from longneedle.building.registry import SUITES
from longneedle.core.hashing import sha256
from longneedle.core.rows import ScoredRow
from longneedle.models.base import Reply
from longneedle.results.conditions import Conditions
from longneedle.results.excerpts import Excerpt
from longneedle.results.findings import AnyFindings
from longneedle.results.needle_pages import NeedlePage
from longneedle.results.setting_curves import SettingCurve, setting_curves
from longneedle.results.unanswered import has_a_score, rows_by_place, unanswered_notes
from longneedle.results.usage import Price, Usage
from longneedle.results.variant import Variant, variants_of
from longneedle.scoring.aggregate import Figure, grouped, mean
from longneedle.store.manifest import Entry, signature

RunT = TypeVar("RunT", bound="ScoredRun")


@dataclass(repr=False)
class ScoredRun:
    """The terminal, the JSON and the report all show what this holds."""

    model: str
    rows: list[ScoredRow]
    entries: Mapping[str, Entry]
    remarks: list[str]
    # These two are read on demand, so that a report of many runs need not hold their texts.
    replies: Callable[[], Iterable[Reply]]
    excerpts: Callable[[set[str]], Iterable[Excerpt]]
    probe: AnyFindings | None = None
    conditions: Conditions | None = None  # Only a run folder tells how the model was asked.
    timed_out: bool = False  # Whether any request failed by taking too long.
    usage: Usage = field(default_factory=Usage)
    price: Price | None = None
    needle_pages: Callable[[set[str]], Iterable[NeedlePage]] = lambda ids: ()

    @cached_property
    def variants(self) -> dict[str, list[Variant]]:
        """For each suite, its rows in groups that were built alike."""
        return {
            suite: variants_of(rows, self.entries, self.conditions, self.probe)
            for suite, rows in grouped(self.rows, lambda row: row.suite).items()
        }

    @cached_property
    def setting_curves(self) -> dict[str, list[SettingCurve]]:
        """For each suite, the curves across its variants."""
        if self.probe:
            return {suite: [] for suite in self.variants}
        return {suite: setting_curves(variants) for suite, variants in self.variants.items()}

    @cached_property
    def plain_mean(self) -> Figure:
        """The mean of all rows, of whatever suite."""
        return mean("all rows", self.rows)

    @cached_property
    def config_means(self) -> list[Figure]:
        """The plain mean of each config."""
        return [mean(name, rows) for name, rows in self._rows_by_config().items()]

    def measured_nothing(self) -> bool:
        """Whether no config has a score at any length."""
        return not any(map(has_a_score, rows_by_place(self.rows).values()))

    def statuses(self) -> Counter[str]:
        return Counter(row.status for row in self.rows)

    def flag_counts(self) -> dict[str, dict[str, int]]:
        """For each config, how many rows have each flag."""
        return {
            name: dict(Counter(flag for row in rows for flag in row.flags))
            for name, rows in self._rows_by_config().items()
        }

    def notes(self) -> list[str]:
        notes = [*self.remarks, *unanswered_notes(self.rows, self.timed_out)]
        running_on = sum("invents_a_question" in row.flags for row in self.rows)
        if running_on:
            notes.append(
                f"In {running_on:,} rows the model goes on to a question of its own, which may "
                "lower the score. End its replies there with `stop=`."
            )
        return notes

    def signature(self) -> str:
        entries = list(self.entries.values())
        fields = [signature(entries)]
        if any(variant.is_pages_as_text for own in self.variants.values() for variant in own):
            fields.append("sent:text")
        if len(self.rows) != sum(entry.rows for entry in entries):
            ids_checksum = sha256("\n".join(sorted(row.id for row in self.rows)))[:8]
            fields.append(f"rows:{len(self.rows)}@{ids_checksum}")
        return "|".join(fields)

    def priced(self: RunT, price: Price | None) -> RunT:
        """A copy with `price` in place of the one that the run recorded, if it is given."""
        if price is None:
            return self
        copy = replace(self, price=price)
        copy.variants = self.variants
        return copy

    def drop_reply_texts(self) -> None:
        """Free the memory of the replies, once the figures that read them have been computed.

        A suite with no formula keeps its texts, since its own code makes the headline of any rows
        that two models share, and that code may read them.
        """
        for name, variants in self.variants.items():
            suite = SUITES.find(name)
            if suite and not suite.has_formula:
                continue
            for variant in variants:
                variant.summarize()
            for row in (row for variant in variants for row in variant.rows):
                msgspec.structs.force_setattr(row, "prediction", "")

    def _rows_by_config(self) -> dict[str, list[ScoredRow]]:
        """The configs come in the dataset's order."""
        by_config = grouped(self.rows, lambda row: row.config)
        return {name: by_config[name] for name in self.entries if name in by_config}


Models = Mapping[str, ScoredRun]  # Each model's results, by the name that a report gives it.
