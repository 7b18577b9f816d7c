"""A sequential test of a mean, which stays valid however often it is looked at.

Two gamblers bet on each round of rows: one that the mean is above `bar - tolerance`, the other that
it is below `bar + tolerance`. One who is wrong reaches 1/risk times the first stake with
probability at most `risk` (Ville's inequality; Waudby-Smith and Ramdas, arXiv:2010.09686).

A row that was not answered could have had any score, and is likelier a hard one. So each gambler
takes it at the value that loses the bet. The outcome follows the rule of every other score: a pass
needs nine rows in ten answered, in each task, and a fail must hold with all the others right.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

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
_RISK_OF_GIVING_UP = 0.01
_EDGE_OF_ANSWERS = 0.05  # The bet on too few answers expects at least this shortfall.
# A share of answers just under the limit is never shown to be so, and gets this many values.
_VALUES_FOR_A_SHARE = 200
_ROUNDING = 1e-9


class Bounds(NamedTuple):
    """The least and the most that a row's value can be. They are equal if it was answered."""

    least: float
    most: float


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


class _Answers:
    """How many of the rows of some strata were answered."""

    def __init__(self, strata: slice, risk: float) -> None:
        self._strata = strata
        self._for_too_few = _Gambler(-1, LEAST_ANSWERED, 1.0, risk)
        self._values = 0
        self._answered = 0.0

    @property
    def are_enough(self) -> bool:
        return enough_answered(self._answered, self._values)

    @property
    def stay_too_few(self) -> bool:
        is_settled = self._for_too_few.has_won or self._values >= _VALUES_FOR_A_SHARE
        return is_settled and not self.are_enough

    def add_round(self, shares: Floats) -> None:
        """`shares` has, for each stratum, the share of its context's rows that was answered."""
        own = shares[self._strata]
        if not self.are_enough or not self._values:
            shortfall = LEAST_ANSWERED - self._answered / self._values if self._values else 0
            variance = LEAST_ANSWERED * (1 - LEAST_ANSWERED)
            edge = max(shortfall / 2, _EDGE_OF_ANSWERS)
            self._for_too_few.bet(own, np.zeros_like(own), edge, variance)
        self._values += len(own)
        self._answered += float(own.sum())


class SequentialTest:
    """Takes rounds with one independent value for each stratum. Values run from `lowest` to 1.

    Strata may differ in their means: the stake is fixed for a round, so by the inequality of
    arithmetic and geometric means a round pays no more than one of equal strata would.

    Rows on one context are not independent, so together they are one value: their mean. The
    strata go through the `tasks` in turn.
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
        tasks: int = 1,
    ) -> None:
        self._bar = bar
        self._tolerance = tolerance
        self._for_passing = _Gambler(1, bar - tolerance, lowest, risk_of_passing)
        self._for_failing = _Gambler(-1, bar + tolerance, 1.0, risk_of_failing)
        # Both of these win wherever the bar lies between the least and the most that a mean can be.
        self._for_least_below = _Gambler(-1, bar + tolerance, 1.0, _RISK_OF_GIVING_UP)
        self._for_most_above = _Gambler(1, bar - tolerance, lowest, _RISK_OF_GIVING_UP)
        self._answers = [_Answers(slice(None), _RISK_OF_GIVING_UP)]
        if tasks > 1:
            risk = _RISK_OF_GIVING_UP / tasks
            self._answers += [_Answers(slice(task, None, tasks), risk) for task in range(tasks)]
        self._lowest = lowest
        self._least_sum = 0.0
        self._most_sum = 0.0
        self._sums = np.zeros(strata)
        self._counts = np.zeros(strata)
        self._squared_errors = 0.0
        design_effect = 1 + (questions - 1) * _PRIOR_CORRELATION
        self._prior_variance = _PRIOR_VARIANCE * design_effect / questions
        self.rounds = 0
        self.answered = 0  # This counts values, each of which may be of several rows.
        self.answered_rows = 0
        self.outcome: Outcome | None = None

    @property
    def _answered_mean(self) -> float:
        """It sets the stakes, and decides nothing."""
        if not self.answered:
            return self._bar
        return float(self._sums.sum()) / self.answered

    @property
    def has_enough_answers(self) -> bool:
        return all(answers.are_enough for answers in self._answers)

    @property
    def leads(self) -> bool:
        """Whether the rows so far would pass, with each unanswered one at its least."""
        return self.has_enough_answers and self._mean_bounds.least > self._bar + _ROUNDING

    def add_round(
        self, values: Sequence[float | Bounds | None], context_sizes: Sequence[int] | None = None
    ) -> None:
        """None stands for a row that was not answered, and `Bounds` for one known in part.

        The values come context by context. By default, each row has a context of its own.
        """
        least, most = np.array([self._bounds(value) for value in values]).T
        sizes = np.array(context_sizes or [1] * len(values))
        starts = np.cumsum(sizes) - sizes
        is_answered = least == most
        answers = np.add.reduceat(is_answered, starts, dtype=int)
        totals = np.add.reduceat(least * is_answered, starts)
        least_means = np.add.reduceat(least, starts) / sizes
        most_means = np.add.reduceat(most, starts) / sizes
        expected = (self._sums + _PRIOR_ROUNDS * self._answered_mean) / (
            self._counts + _PRIOR_ROUNDS
        )
        self._bet_on_scores(least_means, most_means, expected)
        for part in self._answers:
            part.add_round(answers / sizes)
        self.answered_rows += int(answers.sum())
        self._least_sum += float(least_means.sum())
        self._most_sum += float(most_means.sum())
        self._learn(totals / np.where(answers, answers, np.nan), expected)
        self.outcome = self._outcome()

    def _bounds(self, value: float | Bounds | None) -> tuple[float, float]:
        if value is None:
            return self._lowest, 1.0
        if isinstance(value, Bounds):
            return value
        return float(value), float(value)

    @property
    def _asked(self) -> int:
        return self.rounds * len(self._sums)

    @property
    def _mean_bounds(self) -> Bounds:
        """The mean so far, with each unanswered row at its least, and at its most."""
        if not self.rounds:
            return Bounds(self._bar, self._bar)
        return Bounds(self._least_sum / self._asked, self._most_sum / self._asked)

    def _learn(self, values: Floats, expected: Floats) -> None:
        """Take in the answered values, from which the next stakes are set."""
        is_answered = ~np.isnan(values)
        if not self.answered:  # The first round has no earlier means to measure errors from.
            expected = np.full_like(values, values[is_answered].sum() / len(values))
        errors = (values - expected)[is_answered]
        self._squared_errors += float((errors**2).sum())
        self._sums[is_answered] += values[is_answered]
        self._counts += is_answered
        self.rounds += 1
        self.answered += int(is_answered.sum())

    def _bet_on_scores(self, least: Floats, most: Floats, expected: Floats) -> None:
        # Control variate: subtracting each stratum's running offset from the mean lowers the
        # variance, and leaves a round's expected mean unchanged.
        offsets = expected - expected.mean()
        least_mean, most_mean = self._mean_bounds
        # Unanswered rows use up some of the tolerance, so a sure win is then a smaller one.
        unknown = min(most_mean - least_mean, self._tolerance)
        least_edge = _LEAST_EDGE * (self._tolerance - unknown / 2)
        prior_errors = _PRIOR_ROWS * self._prior_variance
        variance = (self._squared_errors + prior_errors) / (self.answered + _PRIOR_ROWS)
        share_unknown = (most_mean - least_mean) / (1 - self._lowest)
        variance += share_unknown * (1 - share_unknown)
        two_standard_errors = 2 * math.sqrt(variance / (self._asked + 1))
        for gambler, values, mean in (
            (self._for_passing, least, least_mean),
            (self._for_failing, most, most_mean),
            (self._for_least_below, least, least_mean),
            (self._for_most_above, most, most_mean),
        ):
            sure_edge = gambler.sign * (mean - gambler.line) - two_standard_errors
            edge = max(sure_edge, least_edge)
            gambler.bet(values - offsets, offsets, edge, variance)

    def _outcome(self) -> Outcome | None:
        least, most = self._mean_bounds
        if most <= self._bar + _ROUNDING:
            return "fails" if self._for_failing.has_won else None
        if self.leads:
            return "passes" if self._for_passing.has_won else None
        if any(answers.stay_too_few for answers in self._answers):
            return "unanswered"
        holds_the_bar = self._for_least_below.has_won and self._for_most_above.has_won
        if least <= self._bar + _ROUNDING and holds_the_bar:
            return "unanswered"
        return None


def paired_differences(
    scores: Sequence[float | None], others: Sequence[float | None], share: float = 1
) -> list[Bounds]:
    """Each score less `share` of its counterpart. A score that is None may be from 0 to 1."""
    differences = []
    for score, other in zip(scores, others, strict=True):
        own = _bounds_of_a_score(score)
        theirs = _bounds_of_a_score(other)
        differences.append(Bounds(own.least - share * theirs.most, own.most - share * theirs.least))
    return differences


def _bounds_of_a_score(score: float | None) -> Bounds:
    if score is None:
        return Bounds(0.0, 1.0)
    return Bounds(score, score)
