"""Which length to ask about next, and what is known so far. It knows no row and no model."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from longneedle.evaluation.probing.betting import SequentialTest

RISK = 0.05
_SCOUTING = 8  # A longer length gets at most this fraction of the tokens of the one before it.


class Rule(NamedTuple):
    """A length passes above `threshold` or, with a `base` length, above that share of its score."""

    threshold: float
    tolerance: float
    base: int | None = None


class Search:
    def __init__(
        self, lengths: Sequence[int], strata: int, rule: Rule, scouting: bool = False
    ) -> None:
        """`scouting` is for a search that a budget may end early."""
        self._scouting = scouting
        bar, lowest = (0.0, -rule.threshold) if rule.base else (rule.threshold, 0.0)
        # A wrong answer needs a wrong pass of the first bad length, or a wrong fail before it.
        # So only the risks of failing add up. Costly lengths get the most, and need fewer rows.
        self.tests, used = {}, 0.0
        for length in lengths:
            risk = RISK * length**1.5 / sum(other**1.5 for other in lengths)
            self.tests[length] = SequentialTest(
                strata, bar, rule.tolerance, (RISK - used, risk), lowest
            )
            used += risk

    def leading(self, holds: Callable[[SequentialTest], object]) -> list[int]:
        return list(takewhile(lambda length: holds(self.tests[length]), self.tests))

    def in_doubt(self) -> list[int]:
        reachable = self.leading(lambda test: test.outcome in (None, "passes"))
        return [length for length in reachable if self.tests[length].outcome is None]

    def next_length(self) -> int | None:
        """The shortest in doubt. While that drags on, longer ones are tried, to bound the range."""
        if not (lengths := self.in_doubt()):
            return None
        chosen = lengths[0]
        for longer in lengths[1:] if self._scouting else ():
            spent = chosen * self.tests[chosen].rounds
            if _SCOUTING * longer * (self.tests[longer].rounds + 1) <= spent:
                return longer
            chosen = longer
        return lengths[0]

    def answer(self) -> tuple[int, int, int]:
        """The likeliest effective length, and the ends of its range. 0 is below every length."""
        likely, low, high = (
            max(self.leading(holds), default=0)
            for holds in (
                lambda test: test.leads and test.outcome != "unanswered",
                lambda test: test.outcome == "passes",
                lambda test: test.outcome != "fails",
            )
        )
        return likely, low, high
