"""Whether the rows that an unfinished run has asked stand for those that it has not."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, pvariance

from longneedle.core.errors import some
from longneedle.core.rows import ScoredRow
from longneedle.scoring.aggregate import grouped

_STANDARD_ERRORS = 2
# A fair sample touches at least this share of the clusters that a random one is expected to.
_LEAST_CLUSTERS = 0.8

_Feature = Callable[[ScoredRow], float | None]


def unfair_sample_notes(rows: Sequence[ScoredRow]) -> Iterator[str]:
    if all(row.status != "missing" for row in rows):
        return
    places = []
    for config, own in grouped(rows, lambda row: row.config).items():
        asked = [row for row in own if row.status != "missing"]
        if 0 < len(asked) < len(own):
            bias = _bias(asked, own)
            if bias:
                places.append(f"{config} ({bias})")
    if places:
        yield (
            f"The rows that have a reply are not a fair sample of {some(places, 3)}. Finish the "
            "run before you read its scores, or use `limit=`."
        )


def _bias(asked: Sequence[ScoredRow], rows: Sequence[ScoredRow]) -> str | None:
    features: dict[str, _Feature] = {"depth": _depth, "length": lambda row: row.target_tokens}
    for name, feature in features.items():
        sample = [value for value in map(feature, asked) if value is not None]
        population = [value for value in map(feature, rows) if value is not None]
        if _differs_beyond_chance(sample, population):
            return f"their mean {name} is {fmean(sample):,.2f}, against {fmean(population):,.2f}"
    cluster_sizes = Counter(row.cluster for row in rows)
    share_left = 1 - len(asked) / len(rows)
    expected = sum(1 - share_left**size for size in cluster_sizes.values())
    touched = len({row.cluster for row in asked})
    if touched < _LEAST_CLUSTERS * expected:
        return f"they are from {touched:,} of its {len(cluster_sizes):,} clusters"
    return None


def _depth(row: ScoredRow) -> float | None:
    """The first needle is where a row stops sharing its text, and so decides its place."""
    if row.depth is not None:
        return row.depth
    return min((needle.depth for needle in row.needles if needle.depth is not None), default=None)


def _differs_beyond_chance(sample: Sequence[float], population: Sequence[float]) -> bool:
    if not 0 < len(sample) < len(population) or len(set(population)) == 1:
        return False
    # This is the variance of the mean of a sample that is drawn without replacement.
    share_left = (len(population) - len(sample)) / (len(population) - 1)
    variance = pvariance(population) / len(sample) * share_left
    return abs(fmean(sample) - fmean(population)) > _STANDARD_ERRORS * math.sqrt(variance)
