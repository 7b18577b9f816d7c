"""Who is compared with whom on a suite: each model with the baseline, or else with the best."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from longneedle.building.variants import holds, with_variant
from longneedle.results.comparisons import Comparison
from longneedle.results.headlines import Scope
from longneedle.results.scored_run import Models
from longneedle.results.variant import Variant
from longneedle.scoring.aggregate import grouped


class Entrant(NamedTuple):
    """One line of a verdict: a model on one variant of a suite."""

    model: str
    variant: Variant

    @property
    def name(self) -> str:
        return with_variant(self.model, self.variant.values)

    @property
    def can_be_compared(self) -> bool:
        """A probe stopped by looking at its scores, so no interval of its rows is valid."""
        return self.variant.probe is None

    def against(self, baseline: "Entrant") -> Comparison:
        return Comparison(self.name, self.variant, baseline.name, baseline.variant)


def entrants_of(models: Models, suite: str) -> list[Entrant]:
    return [
        Entrant(model, variant)
        for model, run in models.items()
        for variant in run.variants.get(suite, ())
    ]


def best_first(entrants: Sequence[Entrant]) -> list[Entrant]:
    """Those with a score lead, and of them those whose headline covers most.

    Entrants with the same headline are ranked on the rows that all of them were asked or, if there
    are none, on their own.
    """
    compared = [entrant for entrant in entrants if entrant.can_be_compared]
    others = [entrant for entrant in entrants if not entrant.can_be_compared]
    if len(compared) < 2:
        return compared + others
    shared_keys: dict[Scope, set[int]] = {}
    for entrant in compared:
        keys = entrant.variant.by_content.keys()
        shared_keys.setdefault(entrant.variant.scope, set(keys)).intersection_update(keys)

    def merit(entrant: Entrant) -> tuple[bool, int, int, float]:
        variant = entrant.variant
        has_a_score = variant.headline.figure.score is not None
        total_length = sum(part.length for part in variant.scope)
        score = _score_on(variant, shared_keys[variant.scope])
        return has_a_score, total_length, len(variant.scope), score

    return sorted(compared, key=merit, reverse=True) + others


def _score_on(variant: Variant, keys: set[int]) -> float:
    shared_rows = [row for key, row in variant.by_content.items() if key in keys]
    return variant.headline_on(shared_rows or variant.rows).worst


def rival_of(entrant: Entrant, ranking: Sequence[Entrant], baseline: str | None) -> Entrant | None:
    """`ranking` has the best first. The baseline itself, and the best, have no rival.

    Of those ahead, the rival is the first with the same headline, or else the first of all.
    """
    if not entrant.can_be_compared:
        return None
    candidates = _candidates(entrant, ranking, baseline)
    ranked = [other for other in ranking if other in candidates and other.can_be_compared]
    ahead = takewhile(lambda other: other != entrant, ranked)
    sharing = [other for other in ahead if entrant.against(other).shares_rows]
    alike = [other for other in sharing if other.variant.scope == entrant.variant.scope]
    return next(iter(alike or sharing), None)


def _candidates(
    entrant: Entrant, ranking: Sequence[Entrant], baseline: str | None
) -> list[Entrant]:
    """A baseline may also name one variant: as "m, text" or, within each model, as "text"."""
    by_model = grouped(ranking, lambda other: other.model)
    if baseline is None:
        return [other for own in by_model.values() for other in _counterparts(entrant, own)]
    if baseline in by_model:
        return _counterparts(entrant, by_model[baseline])
    same_model = [other for other in by_model[entrant.model] if other.variant.label == baseline]
    return same_model or [other for other in ranking if other.name == baseline]


def _counterparts(entrant: Entrant, of_one_model: list[Entrant]) -> list[Entrant]:
    """Two sweeps meet on the same values. A model that was not swept meets them all."""
    variant = entrant.variant
    if len(of_one_model) == 1:
        return of_one_model
    if variant.values:
        return [other for other in of_one_model if other.variant.values == variant.values]
    for other in of_one_model:
        if any(holds(settings, other.variant.values) for settings in variant.settings.values()):
            return [other]
    return [other for other in of_one_model if other.variant.is_lead]
