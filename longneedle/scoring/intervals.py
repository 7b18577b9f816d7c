"""95% intervals for means of rows that come in clusters. docs/scores.md has the method."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959963984540054
Floats = NDArray[np.float64]
_T_95_OF_1_AND_2 = (12.706, 4.303)


def t_95(freedom: float) -> float:
    """Student's quantile, by Fisher's expansion; within 1% from 3 degrees of freedom."""
    if freedom < 3:
        return _T_95_OF_1_AND_2[freedom >= 2]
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


@dataclass(frozen=True)
class Errors:
    """What each cluster adds to the error of a mean. Means that share clusters add up by them."""

    clusters: NDArray[np.uint64]
    weights: Floats
    residuals: Floats
    # The weight of a cluster that is alone in its mean, and so shows nothing of the variance.
    lone_weights: Floats
    squared_row_weights: float
    freedom_a_cluster: float

    @classmethod
    def of_rows(cls, scores: Floats, weights: Floats, clusters: Sequence[str]) -> "Errors":
        """`weights` add up to 1."""
        names = map(str.encode, clusters)
        numbers = np.fromiter((zlib.crc32(n) << 32 | zlib.adler32(n) for n in names), np.uint64)
        distinct, index = np.unique(numbers, return_inverse=True)
        count, totals = len(distinct), _sums(index, weights)
        residuals = _sums(index, weights * (scores - scores @ weights))
        # Residuals about the sample's own mean are too small, the more so the heavier the cluster.
        residuals /= np.sqrt(np.maximum(1 - totals, 1e-9))
        return cls(
            distinct,
            totals,
            residuals,
            totals * (count == 1),
            float(weights @ weights),
            1 - 1 / count,
        )

    @classmethod
    def combined(cls, parts: Sequence["Errors"], factors: Sequence[float]) -> "Errors":
        """Of a weighted sum of means."""
        distinct, index = np.unique(
            np.concatenate([p.clusters for p in parts]), return_inverse=True
        )
        pairs = list(zip(parts, factors, strict=True))
        total = sum(map(abs, factors))
        return cls(
            distinct,
            _sums(index, np.concatenate([p.weights * abs(f) / total for p, f in pairs])),
            _sums(index, np.concatenate([p.residuals * f for p, f in pairs])),
            _sums(index, np.concatenate([p.lone_weights * abs(f) for p, f in pairs])),
            sum(p.squared_row_weights * f**2 for p, f in pairs),
            sum(p.freedom_a_cluster * abs(f) for p, f in pairs) / total,
        )

    @property
    def cluster_count(self) -> float:
        """How many clusters of equal weight would do as well."""
        return 1 / float(self.weights @ self.weights)

    @property
    def quantile(self) -> float:
        squares = self.weights**2  # The heaviest clusters decide how well the variance is known.
        return t_95(float(squares.sum() ** 2 / (squares @ squares)) * self.freedom_a_cluster + 1e-9)

    def variance(self, of_one_row: float) -> float:
        sizes = np.abs(self.residuals) + self.lone_weights * math.sqrt(of_one_row)
        return float(sizes @ sizes)


def effective_rows(score: float, errors: Errors) -> float:
    """How many independent rows would be as certain: from about the clusters to all the rows."""
    rows, clusters = 1 / errors.squared_row_weights, errors.cluster_count
    if clusters > rows - 1e-6:
        return rows
    most_variance = max(score * (1 - score), 0)
    caution = (Z_95 / errors.quantile) ** 2
    inflation = rows * errors.variance(most_variance) / (most_variance or 1)
    # Where clusters clearly differ, the few at hand tend to miss the hardest ones.
    inflation *= max(inflation / 1.4, 1) ** min(10 / clusters, 1) / caution
    # With hardly a row that differs from the rest, nothing shows that rows are independent.
    odd_rows = rows * min(score, 1 - score)
    least = clusters * (1 - (1 - min(max(caution, 0.5), 0.8)) * (1 - clusters / rows))
    inflation = max(inflation, 1 + (rows / least - 1) * math.exp(-odd_rows))
    return max(rows / inflation, least)


def wilson(score: float, rows: float) -> tuple[float, float]:
    """No score from 0 to 1 varies more than a coin with the same mean, so this suits any metric."""
    prior_weight = Z_95**2 / rows
    centre = (score + prior_weight / 2) / (1 + prior_weight)
    variance = prior_weight * max(score * (1 - score), 0) + prior_weight**2 / 4
    half_width = math.sqrt(variance) / (1 + prior_weight)
    return max(min(centre - half_width, score), 0.0), min(max(centre + half_width, score), 1.0)


def half_width_of_gap(errors: Errors, rows: float) -> float:
    """For the difference of two means over the same clusters, each of `rows` rows."""
    clusters = errors.cluster_count
    # One imagined win and one loss keep the interval open where all the gaps are equal.
    variance = errors.variance(1 / 4) * (rows / (rows + 2)) ** 2 + 2 / (rows + 2) ** 2
    # Where the two never differ, a whole cluster in which they do may have been missed.
    unseen = (
        Z_95**2 / (clusters + Z_95**2) * math.exp(-rows * float(np.abs(errors.residuals).sum()) / 2)
    )
    quantile = min(errors.quantile, _T_95_OF_1_AND_2[1]) * (1 + 1 / clusters)  # Gaps are skewed.
    return max(quantile * math.sqrt(variance), unseen)
