"""A sequential test of a mean, which stays valid however often it is looked at.

Two gamblers bet on each round of rows: one that the mean is above `bar - tolerance`, the other that
it is below `bar + tolerance`. One who is wrong reaches 1/risk times the first stake with
probability at most `risk` (Ville's inequality; Waudby-Smith and Ramdas, arXiv:2010.09686).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from longneedle.scoring.aggregate import LEAST_ANSWERED, enough_answered
from longneedle.scoring.intervals import Floats

Outcome = Literal["passes", "fails", "unanswered"]

# The constants of the stakes decide only how soon the test ends, never whether it is right.
# benchmarks/probe.py measures what they cost.
_PRIOR_ROUNDS = 5  # A stratum's mean is shrunk to the overall mean by this many imagined rounds.
_PRIOR_ROWS = 26  # The variance is shrunk to `_PRIOR_VARIANCE` by this many imagined rows.
_PRIOR_VARIANCE = 0.11
_PRIOR_CORRELATION = 0.1  # Between the scores of two rows on one context.
# A gambler expects an edge of at least this many tolerances. It is under 2, so that a mean right
# at the bar ends the test too.
_LEAST_EDGE = 1.75
_MOST_AT_STAKE = 0.9  # One row can lose a gambler at most this share of the wealth.
# With too few answers, the test gives up once that is beyond chance, or after this many rows.
_ROWS_TO_GIVE_UP = 200
_STANDARD_ERRORS_BEYOND_CHANCE = 3
_ROUNDING = 1e-9


@dataclass
class _Gambler:
    """Bets that the mean is on one side of `line`: above it if `sign` is 1, below it if -1."""

    sign: int
    line: float
    worst_value: float  # The value of a row on which this gambler loses most.
    risk: float
    log_wealth: float = 0.0
    has_won: bool = False

    def bet(self, values: Floats, offsets: Floats, edge: float, variance: float) -> None:
        """Stake about the Kelly fraction for the expected `edge`, but never risk ruin."""
        losses = self.sign * (self.line + offsets - self.worst_value)
        worst_loss = max(float(losses.max()), _ROUNDING)
        stake = min(edge / (variance + edge**2), _MOST_AT_STAKE / worst_loss)
        self.log_wealth += float(np.log1p(stake * self.sign * (values - self.line)).sum())
        self.has_won |= self.log_wealth >= -math.log(self.risk)


class SequentialTest:
    """Takes rounds with one independent value for each stratum. Values run from `lowest` to 1.

    Strata may differ in their means: the stake is fixed for a round, so by the inequality of
    arithmetic and geometric means a round pays no more than one of equal strata would.

    Rows on one context are not independent, so together they are one value: their mean.
    """

    def __init__(
        self,
        strata: int,
        *,
        bar: float,
        tolerance: float,
        risk_of_passing: float,
        risk_of_failing: float,
        lowest: float,
        questions: int = 1,
    ) -> None:
        self._bar = bar
        self._tolerance = tolerance
        self._for_passing = _Gambler(1, bar - tolerance, lowest, risk_of_passing)
        self._for_failing = _Gambler(-1, bar + tolerance, 1.0, risk_of_failing)
        self._sums = np.zeros(strata)
        self._counts = np.zeros(strata)
        self._squared_errors = 0.0
        design_effect = 1 + (questions - 1) * _PRIOR_CORRELATION
        self._prior_variance = _PRIOR_VARIANCE * design_effect / questions
        self._answered_shares = 0.0  # The sum, over the contexts, of the share that was answered.
        self.rounds = 0
        self.answered = 0  # This counts values, each of which may be of several rows.
        self.answered_rows = 0
        self.outcome: Outcome | None = None

    @property
    def mean(self) -> float:
        if not self.answered:
            return self._bar
        return float(self._sums.sum()) / self.answered

    @property
    def leads(self) -> bool:
        """Whether the mean so far is above the bar."""
        return self.mean > self._bar + _ROUNDING

    def add_round(
        self, scores: Sequence[float | None], context_sizes: Sequence[int] | None = None
    ) -> None:
        """None stands for a row that was not answered. Nothing is bet on it.

        The scores come context by context. By default, each row has a context of its own.
        """
        row_values = np.array(scores, dtype=float)
        sizes = np.array(context_sizes or [1] * len(scores))
        starts = np.cumsum(sizes) - sizes
        answers = np.add.reduceat(~np.isnan(row_values), starts, dtype=int)
        totals = np.add.reduceat(np.nan_to_num(row_values), starts)
        self.answered_rows += int(answers.sum())
        self._answered_shares += float((answers / sizes).sum())
        self._add_values(totals / np.where(answers, answers, np.nan))

    def _add_values(self, values: Floats) -> None:
        is_answered = ~np.isnan(values)
        expected = (self._sums + _PRIOR_ROUNDS * self.mean) / (self._counts + _PRIOR_ROUNDS)
        self._place_bets(values, is_answered, expected)
        if not self.answered:  # The first round has no earlier means to measure errors from.
            expected = np.full_like(values, values[is_answered].sum() / len(values))
        errors = (values - expected)[is_answered]
        self._squared_errors += float((errors**2).sum())
        self._sums[is_answered] += values[is_answered]
        self._counts += is_answered
        self.rounds += 1
        self.answered += int(is_answered.sum())
        self.outcome = self._outcome()

    def _place_bets(self, values: Floats, is_answered: np.ndarray, expected: Floats) -> None:
        # Control variate: subtracting each stratum's running offset from the mean lowers the
        # variance, and leaves a round's expected mean unchanged.
        offsets = expected - expected.mean()
        adjusted = (values - offsets)[is_answered]
        prior_errors = _PRIOR_ROWS * self._prior_variance
        variance = (self._squared_errors + prior_errors) / (self.answered + _PRIOR_ROWS)
        two_standard_errors = 2 * math.sqrt(variance / (self.answered + 1))
        for gambler in (self._for_passing, self._for_failing):
            sure_edge = gambler.sign * (self.mean - gambler.line) - two_standard_errors
            edge = max(sure_edge, _LEAST_EDGE * self._tolerance)
            gambler.bet(adjusted, offsets, edge, variance)

    def _outcome(self) -> Outcome | None:
        asked = self.rounds * len(self._sums)
        if not enough_answered(self._answered_shares, asked):
            shortfall = LEAST_ANSWERED * asked - self._answered_shares
            standard_error = math.sqrt(asked * LEAST_ANSWERED * (1 - LEAST_ANSWERED))
            is_clear = shortfall > _STANDARD_ERRORS_BEYOND_CHANCE * standard_error
            if is_clear or asked >= _ROWS_TO_GIVE_UP:
                return "unanswered"
            return None
        if self.leads and self._for_passing.has_won:
            return "passes"
        if not self.leads and self._for_failing.has_won:
            return "fails"
        return None


def paired_differences(
    scores: Sequence[float | None], others: Sequence[float | None], share: float = 1
) -> list[float | None]:
    """Each score less `share` of its counterpart, or None where either was not answered."""
    differences: list[float | None] = []
    for score, other in zip(scores, others, strict=True):
        if score is None or other is None:
            differences.append(None)
        else:
            differences.append(score - share * other)
    return differences
