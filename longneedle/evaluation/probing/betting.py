"""A test of a mean that stays valid however often it is looked at.

Two gamblers bet on each round of rows: one that the mean is above `bar - tolerance`, the other that
it is below `bar + tolerance`. One who is wrong reaches 1/risk times the first stake with
probability at most `risk` (Ville's inequality; Waudby-Smith and Ramdas, arXiv:2010.09686).
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from longneedle.scoring.aggregate import LEAST_ANSWERED

Outcome = Literal["passes", "fails", "unanswered"]
# These decide only how soon the test ends, never whether it is right.
_PRIOR_ROUNDS, _PRIOR_ROWS, _PRIOR_VARIANCE = 5, 26, 0.11
_LEAST_EDGE = 1.75  # In tolerances. Under 2, so that a mean right at the bar ends the test too.
_MOST_AT_STAKE = 0.9
_ENOUGH_TO_GIVE_UP = 200


class SequentialTest:
    """Takes rounds with one independent value for each stratum. Values run from `lowest` to 1.

    Strata may differ in their means: the stake is fixed for a round, so by the inequality of
    arithmetic and geometric means a round pays no more than one of equal strata would.
    """

    def __init__(
        self, strata: int, bar: float, tolerance: float, risks: tuple[float, float], lowest: float
    ) -> None:
        """`risks` are those of a wrong pass and of a wrong fail."""
        self._bar, self._tolerance, self._lowest = bar, tolerance, lowest
        self._goals = [-math.log(risk) for risk in risks]
        self._log_wealth, self._won = [0.0, 0.0], [False, False]
        self._sums, self._counts = np.zeros(strata), np.zeros(strata)
        self._squared_errors = 0.0
        self.rounds = self.answered = 0
        self.outcome: Outcome | None = None

    @property
    def mean(self) -> float:
        return float(self._sums.sum()) / self.answered if self.answered else self._bar

    @property
    def leads(self) -> bool:
        return self.mean > self._bar + 1e-9

    def add_round(self, round_: Sequence[float | None]) -> None:
        """None stands for a row that was not answered. Nothing is bet on it."""
        values = np.array(round_, dtype=float)
        answered, mean = ~np.isnan(values), self.mean
        expected = (self._sums + _PRIOR_ROUNDS * mean) / (self._counts + _PRIOR_ROUNDS)
        # Taking out what is known of each stratum leaves the mean, and less noise.
        offsets = expected - expected.mean()
        evened = (values - offsets)[answered]
        variance = (self._squared_errors + _PRIOR_ROWS * _PRIOR_VARIANCE) / (
            self.answered + _PRIOR_ROWS
        )
        doubt = 2 * math.sqrt(variance / (self.answered + 1))
        for side, (sign, worst) in enumerate(((1, self._lowest), (-1, 1.0))):
            line = self._bar - sign * self._tolerance
            edge = max(_LEAST_EDGE * self._tolerance, sign * (mean - line) - doubt)
            worst_loss = max(float((sign * (line + offsets - worst)).max()), 1e-9)
            stake = min(edge / (variance + edge**2), _MOST_AT_STAKE / worst_loss)
            self._log_wealth[side] += float(np.log1p(stake * sign * (evened - line)).sum())
            self._won[side] |= self._log_wealth[side] >= self._goals[side]
        errors = values - (expected if self.answered else values[answered].sum() / len(values))
        self._squared_errors += float((errors[answered] ** 2).sum())
        self._sums[answered] += values[answered]
        self._counts += answered
        self.rounds, self.answered = self.rounds + 1, self.answered + int(answered.sum())
        self.outcome = self._outcome()

    def _outcome(self) -> Outcome | None:
        asked = self.rounds * len(self._sums)
        if (lacking := LEAST_ANSWERED * asked - self.answered) > 1e-9:
            by_chance = 3 * math.sqrt(asked * LEAST_ANSWERED * (1 - LEAST_ANSWERED))
            return "unanswered" if lacking > by_chance or asked >= _ENOUGH_TO_GIVE_UP else None
        if self._won[0 if self.leads else 1]:
            return "passes" if self.leads else "fails"
        return None
