"""Whether a run's headlines reach a score, for a CI job."""

from collections.abc import Iterator

from longneedle.building.registry import kilo_of, title_of
from longneedle.building.variants import with_variant
from longneedle.results.scored_run import ScoredRun
from longneedle.results.unanswered import places_without_a_score


def shortfalls(run: ScoredRun, percent: float) -> Iterator[str]:
    """A config that has no score at some length is one too, even if the headline leaves it out."""
    for suite, variants in run.variants.items():
        for variant in variants:
            name = with_variant(title_of(suite), variant.values)
            figure = variant.headline.figure
            if figure.score is None:
                yield f"{name}, {figure.label}: there is no score."
            elif round(100 * figure.score, 9) < percent:
                yield f"{name}, {figure.label}: {100 * figure.score:.2f} is under {percent:g}."
            lost = places_without_a_score(variant.rows, set(), kilo_of(suite))
            if lost:
                yield f"{name} has no score at {', '.join(lost)}."
