"""95% intervals for means of rows in clusters. docs/reference/scores.md has the method.

An unanswered row could have had any score. An interval is made to hold the one that each such
score would give, so losing a reply can only widen it.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959963984540054
Floats = NDArray[np.float64]
# Student's 95% quantile at one and at two degrees of freedom, where Fisher's expansion fails.
_T_95_AT_1 = 12.706
_T_95_AT_2 = 4.303
_ROUNDING = 1e-9
_MOST_VARIANCE = 1 / 4  # No score from 0 to 1 varies more than a fair coin.

# The rest are tuned, on the simulations of tests/test_intervals.py, to cover the truth without
# being needlessly wide. The standard estimators, which lack them, cover too seldom there.
#
# Independent rows often show a design effect up to this by chance. Above it, clusters differ.
_CHANCE_DESIGN_EFFECT = 1.4
# Up to this many clusters, the excess over chance counts twice. With more, that fades.
_FEW_CLUSTERS = 10
# At worst, a cluster of many rows counts as this share of one independent row. The share is
# Student's penalty for few clusters, kept between these two.
_LEAST_CLUSTER_WORTH = 0.5
_MOST_CLUSTER_WORTH = 0.8


def t_95(freedom: float) -> float:
    """Student's quantile, by Fisher's expansion, which is within 1% from 3 degrees of freedom."""
    if freedom < 2:
        return _T_95_AT_1
    if freedom < 3:
        return _T_95_AT_2
    z = Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))


def _sums(index: NDArray[np.intp], values: Floats) -> Floats:
    return np.bincount(index, values).astype(np.float64)


@lru_cache(maxsize=1 << 17)  # Each model's rows, and each figure's, have the same clusters.
def _cluster_number(name: str) -> int:
    """64 bits from two checksums, which are the same in every process."""
    encoded = name.encode()
    return zlib.crc32(encoded) << 32 | zlib.adler32(encoded)


@dataclass(frozen=True)
class Errors:
    """What each cluster adds to the error of a mean. Means that share clusters add up by them.

    Attributes:
        clusters: A number for each cluster.
        weights: Each cluster's share of the mean.
        residuals: Each cluster's weighted distance from the mean, with unanswered rows at 1/2.
        margins: How far other scores on the unanswered rows could move each residual.
        lone_weights: The weight of a cluster that is alone in its mean, and so shows nothing of
            the variance. It is 0 for the others.
        squared_row_weights: Their sum. Its inverse is Kish's effective number of rows.
        freedom_a_cluster: The degrees of freedom that each cluster brings.
    """

    clusters: NDArray[np.uint64]
    weights: Floats
    residuals: Floats
    margins: Floats
    lone_weights: Floats
    squared_row_weights: float
    freedom_a_cluster: float

    @classmethod
    def of_rows(
        cls, worst: Floats, best: Floats, weights: Floats, clusters: Sequence[str]
    ) -> "Errors":
        """The errors of one mean, whose `weights` add up to 1.

        Each row's score is from `worst` to `best`, which are equal if it was answered.
        """
        numbers = np.fromiter(map(_cluster_number, clusters), np.uint64)
        distinct, index = np.unique(numbers, return_inverse=True)
        cluster_weights = _sums(index, weights)
        scores = (worst + best) / 2
        residuals = _sums(index, weights * (scores - scores @ weights))
        # A row moves its own cluster's residual, and through the mean every other cluster's.
        own_doubt = _sums(index, weights * (best - scores))
        others_doubt = own_doubt.sum() - own_doubt
        margins = own_doubt * (1 - cluster_weights) + others_doubt * cluster_weights
        # Bell and McCaffrey's correction: residuals about the sample's own mean are too small,
        # the more so the heavier the cluster.
        shrinkage = np.sqrt(np.maximum(1 - cluster_weights, _ROUNDING))
        return cls(
            clusters=distinct,
            weights=cluster_weights,
            residuals=residuals / shrinkage,
            margins=margins / shrinkage,
            lone_weights=cluster_weights * (len(distinct) == 1),
            squared_row_weights=float(weights @ weights),
            freedom_a_cluster=1 - 1 / len(distinct),
        )

    @classmethod
    def combined(cls, parts: Sequence["Errors"], factors: Sequence[float]) -> "Errors":
        """The errors of a sum of means, each times its factor."""
        numbers = np.concatenate([part.clusters for part in parts])
        distinct, index = np.unique(numbers, return_inverse=True)
        pairs = list(zip(parts, factors, strict=True))
        total = sum(map(abs, factors))
        weights = [part.weights * abs(factor) / total for part, factor in pairs]
        residuals = [part.residuals * factor for part, factor in pairs]
        margins = [part.margins * abs(factor) for part, factor in pairs]
        lone_weights = [part.lone_weights * abs(factor) for part, factor in pairs]
        freedom = sum(part.freedom_a_cluster * abs(factor) for part, factor in pairs)
        return cls(
            clusters=distinct,
            weights=_sums(index, np.concatenate(weights)),
            residuals=_sums(index, np.concatenate(residuals)),
            margins=_sums(index, np.concatenate(margins)),
            lone_weights=_sums(index, np.concatenate(lone_weights)),
            squared_row_weights=sum(part.squared_row_weights * factor**2 for part, factor in pairs),
            freedom_a_cluster=freedom / total,
        )

    @property
    def cluster_count(self) -> float:
        """How many clusters of equal weight would do as well."""
        return 1 / float(self.weights @ self.weights)

    @property
    def has_few_clusters(self) -> bool:
        """Whether there are few, and they hold more than a row each."""
        are_lone_rows = self.cluster_count > 1 / self.squared_row_weights - 1e-6
        return len(self.clusters) < _FEW_CLUSTERS and not are_lone_rows

    @property
    def quantile(self) -> float:
        """Student's quantile, at Satterthwaite's degrees of freedom."""
        squares = self.weights**2
        clusters = float(squares.sum() ** 2 / (squares @ squares))
        return t_95(clusters * self.freedom_a_cluster + _ROUNDING)

    def variance(self, of_one_row: float) -> float:
        """The mean's variance, at most. A lone cluster is taken to vary as one row does."""
        sizes = np.abs(self.residuals) + self.margins + self.lone_weights * math.sqrt(of_one_row)
        return float(sizes @ sizes)


def effective_rows(worst: float, best: float, errors: Errors) -> float:
    """How many independent rows would be as certain: from about the clusters to all the rows.

    It is the fewest for any mean from `worst` to `best`.
    """
    rows = 1 / errors.squared_row_weights
    clusters = errors.cluster_count
    if clusters > rows - 1e-6:  # Every row is a cluster of its own.
        return rows
    score = min(worst, 1 - best)  # The nearer a mean is to 0 or 1, the fewer the effective rows.
    coin_variance = max(score * (1 - score), 0)
    design_effect = rows * errors.variance(coin_variance) / (coin_variance or 1)
    # Korn and Graubard's adjustment: a variance that is estimated from few clusters is uncertain.
    student_penalty = (Z_95 / errors.quantile) ** 2
    # Where clusters clearly differ, the few at hand tend to miss the hardest ones.
    excess = max(design_effect / _CHANCE_DESIGN_EFFECT, 1)
    design_effect *= excess ** min(_FEW_CLUSTERS / clusters, 1) / student_penalty
    fewest_rows = _fewest_rows(errors)
    # With hardly a row that differs from the rest, nothing shows that rows are independent. The
    # worst case is then assumed, and it fades with each such row.
    odd_rows = rows * score
    assumed_effect = 1 + (rows / fewest_rows - 1) * math.exp(-odd_rows)
    return max(rows / max(design_effect, assumed_effect), fewest_rows)


def _fewest_rows(errors: Errors) -> float:
    """The effective rows if each cluster's rows all stand or fall together."""
    rows = 1 / errors.squared_row_weights
    clusters = errors.cluster_count
    student_penalty = (Z_95 / errors.quantile) ** 2
    cluster_worth = min(max(student_penalty, _LEAST_CLUSTER_WORTH), _MOST_CLUSTER_WORTH)
    return clusters * (1 - (1 - cluster_worth) * (1 - clusters / rows))


def interval(worst: float, best: float, rows: float, errors: Errors) -> tuple[float, float]:
    """The 95% interval of a mean from `worst` to `best`, with so many effective `rows`.

    A few clusters cannot show that no other is far harder, whatever their rows do. So no score of
    theirs gets a higher floor than a perfect one would, nor a lower ceiling than a score of 0.
    """
    low, _ = wilson(worst, rows)
    _, high = wilson(best, rows)
    if not errors.has_few_clusters:
        return low, high
    floor_of_perfect, _ = wilson(1, _fewest_rows(errors))
    return min(low, floor_of_perfect), max(high, 1 - floor_of_perfect)


def wilson(score: float, rows: float) -> tuple[float, float]:
    """Wilson's interval. No score varies more than a coin with its mean, so it suits any metric."""
    prior_weight = Z_95**2 / rows
    centre = (score + prior_weight / 2) / (1 + prior_weight)
    variance = prior_weight * max(score * (1 - score), 0) + prior_weight**2 / 4
    half_width = math.sqrt(variance) / (1 + prior_weight)
    low = max(min(centre - half_width, score), 0.0)
    high = min(max(centre + half_width, score), 1.0)
    return low, high


def half_width_of_gap(errors: Errors, rows: float) -> float:
    """Half the interval of the difference of two means on the same clusters and `rows` rows."""
    clusters = errors.cluster_count
    # Bonett and Price's adjustment: one imagined win and one loss keep the interval open where all
    # the gaps are equal.
    imagined = 2
    shrink = rows / (rows + imagined)
    variance = errors.variance(_MOST_VARIANCE) * shrink**2 + imagined / (rows + imagined) ** 2
    # Gaps are skewed, so the quantile is widened where clusters are few. This factor is tuned.
    quantile = min(errors.quantile, _T_95_AT_2) * (1 + 1 / clusters)
    # Where the two never differ, clusters in which they do may have been missed: as many as
    # Wilson's bound for none seen allows. That allowance fades with each row that differs.
    missed_share = Z_95**2 / (clusters + Z_95**2)
    least_residuals = np.maximum(np.abs(errors.residuals) - errors.margins, 0)
    differing_rows = rows * float(least_residuals.sum()) / 2
    return max(quantile * math.sqrt(variance), missed_share * math.exp(-differing_rows))
