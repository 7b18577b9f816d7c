"""The probe for an effective length: joins the search to a model's replies."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from longneedle.core.progress import progress_bar
from longneedle.evaluation.probing.draws import Draw
from longneedle.evaluation.probing.ledger import Ledger
from longneedle.evaluation.probing.search import Rule, Search
from longneedle.scoring.aggregate import LEAST_ANSWERED

_MOST_AHEAD = 256  # Rows asked past one that is slow to come back.


def differences(
    scores: Sequence[float | None], others: Sequence[float | None], share: float
) -> list[float | None]:
    pairs = zip(scores, others, strict=True)
    return [None if a is None or b is None else a - share * b for a, b in pairs]


class LengthProbe:
    def __init__(self, ledger: Ledger, lengths: Sequence[int], rule: Rule) -> None:
        self.ledger, self.draws, self.rule = ledger, ledger.draws, rule
        self.search = Search(lengths, self.draws.strata, rule, scouting=bool(ledger.budget.limit))
        self._rounds: dict[int, list[list[Draw]]] = {}
        self._too_long: set[int] = set()

    def _round(self, length: int, number: int) -> list[Draw]:
        if length not in self._rounds:
            self.ledger.open(length)
        rounds = self._rounds.setdefault(length, [])
        while len(rounds) <= number:
            rounds.append(self.draws.round(length, len(rounds)))
        return rounds[number]

    def _take_in(self, length: int) -> bool:
        """Rounds count in the order drawn, since quick replies may be the easy ones."""
        test = self.search.tests[length]
        draws = self._round(length, test.rounds)
        if (scores := self.ledger.scores(draws)) is None:
            return False
        if base := self.rule.base:
            if (at_base := self.ledger.scores(self._round(base, test.rounds))) is None:
                return False
            scores = differences(scores, at_base, self.rule.threshold)
        test.add_round(scores)
        refused = sum(draw in self.ledger.beyond_window for draw in draws)
        if refused > (1 - LEAST_ANSWERED) * len(draws):
            test.outcome = "unanswered"
            self._too_long.add(length)
        return True

    def _next_length(self) -> int | None:
        while (length := self.search.next_length()) and self._take_in(length):
            pass
        return length

    def _unasked(self, length: int) -> Draw | None:
        first = self.search.tests[length].rounds
        for number in count(first):
            if (number - first) * self.draws.strata > _MOST_AHEAD:
                break
            for at in filter(None, (self.rule.base, length)):
                for draw in self._round(at, number):
                    if not self.ledger.has_asked(draw):
                        return draw
        return None

    def _wanted(self, bar: Any) -> Iterator[Draw]:
        shown = None
        while (length := self._next_length()) and (draw := self._unasked(length)):
            if shown != (state := (length, self.search.answer()[1:])):
                shown = state
                self.ledger.save(**self.found("interrupted"))
                bar.set_description(f"range {self._range()}, asking at {self.draws.label(length)}")
            bar.set_postfix_str(f"{self.ledger.budget.spent:,} tokens", refresh=False)
            bar.update()
            yield draw

    def run(self) -> None:
        stopped = "interrupted"
        self._next_length()  # Refuses a folder of other rows, before anything in it changes.
        try:
            with progress_bar("probe", None, len(self.ledger.replies)) as bar:
                while self._next_length() and not self.ledger.budget.ran_out:
                    self.ledger.ask(self._wanted(bar))
            stopped = self._why_it_ended()
        finally:
            self.ledger.save(**self.found(stopped))

    def _why_it_ended(self) -> str:
        if self.search.in_doubt():
            return "budget"
        for length, test in self.search.tests.items():
            if test.outcome == "fails":
                return "decided"
            if test.outcome == "unanswered":
                return "window" if length in self._too_long else "unanswered"
        return "max_length"

    def _name(self, length: int) -> str:
        return self.draws.label(length) if length else f"below {self._name(min(self.search.tests))}"

    def _range(self) -> str:
        _, low, high = self.search.answer()
        if high == max(self.search.tests):
            return f"{self._name(low)} or more" if low else "any length"
        return f"{self._name(low)} to {self._name(high)}"

    def _text(self, stopped: str) -> str:
        low = self.search.answer()[1]
        if stopped == "decided":
            return self._name(low)
        if stopped == "max_length":
            return f"at least {self._name(low)}"
        if stopped in ("window", "unanswered"):
            following = self._name(min(length for length in self.search.tests if length > low))
            why = "is beyond the window" if stopped == "window" else "had too few answers"
            lead = f"at least {self._name(low)}; " if low else ""
            return f"{lead}{following} {why}, and was not measured"
        why = "the budget ran out" if stopped == "budget" else "not finished"
        return f"{self._range()} ({why})"

    def _spending(self, length: int) -> dict[str, Any]:
        configs, test = self.draws.entries(length), self.search.tests.get(length)
        return {
            "length": length,
            "label": self.draws.label(length),
            "rows": sum(draw.config in configs for draw in self.ledger.replies),
            "prompt_tokens": sum(self.ledger.tokens[config] for config in configs),
            "outcome": (test.outcome or "in doubt") if test else "base",
        }

    def _threshold(self) -> float:
        if not self.rule.base:
            return self.rule.threshold
        rounds = map(self.ledger.scores, self._rounds.get(self.rule.base, []))
        scores = [score for own in rounds for score in own or () if score is not None]
        return self.rule.threshold * sum(scores) / max(len(scores), 1)

    def found(self, stopped: str) -> dict[str, Any]:
        likely, low, high = self.search.answer()
        return {
            "effective_length": likely,
            "low": low,
            "high": high,
            "stopped": stopped,
            "prompt_tokens": self.ledger.budget.spent,
            "text": self._text(stopped),
            "threshold": self._threshold(),
            "tolerance": round(100 * self.rule.tolerance, 6),
            "tasks": list(self.draws.tasks),
            "window": self.ledger.window(),
            "lengths": [self._spending(length) for length in sorted(self._rounds)],
        }
