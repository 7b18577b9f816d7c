"""Which length to ask about next, and what is known so far. It knows no row and no model."""

from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from longneedle.probing.betting import SequentialTest

RISK = 0.05
# Each length's share of the risk grows as this power of the length. Costly lengths get the most,
# and so need fewer rows.
_RISK_POWER = 1.5
# While scouting, a length gets at most one token for this many of the length before it.
_SCOUTING_RATIO = 8
_NEAR_CHANCE = 0.1  # A base score within this of chance may be taken for chance.
_RISK_ABOUT_CHANCE = 0.01


class Rule(NamedTuple):
    """A length passes above `threshold` or, with a `base` length, above that share of its score."""

    threshold: float
    tolerance: float
    base: int | None = None
    chance: float = 0.0  # What a guess scores, which the base must be shown to beat.


class Estimate(NamedTuple):
    """The likeliest effective length, and the ends of its range. 0 is below every length."""

    likely: int
    low: int
    high: int


class Search:
    def __init__(
        self,
        lengths: Sequence[int],
        strata: int,
        rule: Rule,
        scouting: bool = False,
        questions: int = 1,
        tasks: int = 1,
    ) -> None:
        """`scouting` is for a search that a budget may end early."""
        self._scouting = scouting
        bar = rule.threshold
        lowest = 0.0
        if rule.base:  # The values are then differences from a share of the base's score.
            bar = 0.0
            lowest = -rule.threshold
        # A wrong answer needs a wrong pass of the first bad length, or a wrong fail before it. So
        # only the risks of failing add up, and a pass may take all the risk that is left.
        total_weight = sum(length**_RISK_POWER for length in lengths)
        risk_used = 0.0
        self.tests: dict[int, SequentialTest] = {}
        for length in lengths:
            risk_of_failing = RISK * length**_RISK_POWER / total_weight
            self.tests[length] = SequentialTest(
                strata,
                bar=bar,
                tolerance=rule.tolerance,
                risk_of_passing=RISK - risk_used,
                risk_of_failing=risk_of_failing,
                lowest=lowest,
                questions=questions,
                tasks=tasks,
            )
            risk_used += risk_of_failing

    def in_doubt(self) -> list[int]:
        """The lengths that are undecided, and could still change the answer."""
        reachable = self._shortest_while(lambda test: test.outcome in (None, "passes"))
        return [length for length in reachable if self.tests[length].outcome is None]

    def next_length(self) -> int | None:
        """The shortest in doubt. While that drags on, longer ones are tried, to bound the range."""
        lengths = self.in_doubt()
        if not lengths:
            return None
        if self._scouting:
            for shorter, longer in pairwise(lengths):
                spent_on_shorter = shorter * self.tests[shorter].rounds
                with_another_round = longer * (self.tests[longer].rounds + 1)
                if _SCOUTING_RATIO * with_another_round <= spent_on_shorter:
                    return longer
        return lengths[0]

    def estimate(self) -> Estimate:
        return Estimate(
            likely=self._longest_while(lambda test: test.leads),
            low=self._longest_while(lambda test: test.outcome == "passes"),
            high=self._longest_while(lambda test: test.outcome != "fails"),
        )

    def _shortest_while(self, holds: Callable[[SequentialTest], bool]) -> list[int]:
        """The lengths from the shortest up to the first whose test does not hold."""
        return list(takewhile(lambda length: holds(self.tests[length]), self.tests))

    def _longest_while(self, holds: Callable[[SequentialTest], bool]) -> int:
        return max(self._shortest_while(holds), default=0)


def chance_test(strata: int, chance: float, questions: int = 1) -> SequentialTest:
    """Passes if a score is surely above `chance`, and fails if it is surely not far above."""
    return SequentialTest(
        strata,
        bar=chance + _NEAR_CHANCE / 2,
        tolerance=_NEAR_CHANCE / 2,
        risk_of_passing=_RISK_ABOUT_CHANCE,
        risk_of_failing=_RISK_ABOUT_CHANCE,
        lowest=0.0,
        questions=questions,
    )


def comparison_test(
    strata: int, tolerance: float, questions: int = 1, tasks: int = 1
) -> SequentialTest:
    """Fails if the difference is surely below 0, and passes if it is surely above `-tolerance`."""
    return SequentialTest(
        strata,
        bar=-tolerance / 2,
        tolerance=tolerance / 2,
        risk_of_passing=RISK,
        risk_of_failing=RISK,
        lowest=-1.0,
        questions=questions,
        tasks=tasks,
    )
