"""The probe for an effective length, which joins the search to a model's replies."""

from collections.abc import Iterator, Sequence
from typing import Any

from longneedle.core.progress import progress_bar
from longneedle.probing.betting import Bounds, Outcome, paired_differences
from longneedle.probing.draws import Draw, Round
from longneedle.probing.ledger import Ledger
from longneedle.probing.search import Rule, Search, chance_test
from longneedle.results.findings import LengthFindings, LengthOutcome, Spending, Stopped

# At most this many contexts are asked about past a row that is slow to come back.
_MOST_AHEAD = 256


class LengthProbe:
    def __init__(self, ledger: Ledger, lengths: Sequence[int], rule: Rule) -> None:
        self._ledger = ledger
        self._draws = ledger.draws
        self._budget = ledger.budget
        self._lengths = lengths
        self._rule = rule
        has_budget = bool(ledger.budget.limit)
        draws = ledger.draws
        self._search = Search(
            lengths, draws.strata, rule, has_budget, draws.questions, len(draws.tasks)
        )
        self._base_test = None
        if rule.base and rule.chance:
            self._base_test = chance_test(self._draws.strata, rule.chance, self._draws.questions)
        self._rounds: dict[int, list[Round]] = {}  # By length.
        self._beyond_window: set[int] = set()

    def run(self) -> None:
        self._next_length()  # This refuses a folder of other rows, before anything in it changes.
        stopped: Stopped = "interrupted"
        try:
            with progress_bar("probe", None, len(self._ledger.replies)) as bar:
                while self._next_length() and not self._budget.ran_out:
                    self._ledger.ask(self._draws_to_ask(bar))
            stopped = self._why_it_ended()
        finally:
            self._ledger.save(self._findings(stopped))

    def _round(self, length: int, number: int) -> Round:
        if length not in self._rounds:
            self._ledger.open_length(length)
        rounds = self._rounds.setdefault(length, [])
        while len(rounds) <= number:
            rounds.append(self._draws.round(length, len(rounds)))
        return rounds[number]

    def _next_length(self) -> int | None:
        """Take in every round that is complete, and give the length that needs more replies."""
        if not self._base_beats_chance():
            return None if self._base_outcome else self._rule.base
        length = self._search.next_length()
        while length and self._take_in_next_round(length):
            length = self._search.next_length()
        return length

    @property
    def _base_outcome(self) -> Outcome | None:
        if self._base_test is None:
            return "passes"
        return self._base_test.outcome

    def _base_beats_chance(self) -> bool:
        """A model that guesses keeps all of its base score at any length, so this comes first."""
        while self._base_test and self._rule.base and not self._base_test.outcome:
            round_ = self._round(self._rule.base, self._base_test.rounds)
            scores = self._ledger.scores(round_.draws)
            if scores is None:
                break
            self._base_test.add_round(scores, round_.context_sizes)
        return self._base_outcome == "passes"

    def _take_in_next_round(self, length: int) -> bool:
        """Rounds count in the order that they were drawn, since quick replies may be easy ones."""
        test = self._search.tests[length]
        round_ = self._round(length, test.rounds)
        draws = round_.draws
        scores = self._ledger.scores(draws)
        if scores is None:
            return False
        values: Sequence[float | Bounds | None] = scores
        if self._rule.base:
            base_scores = self._ledger.scores(self._round(self._rule.base, test.rounds).draws)
            if base_scores is None:
                return False
            values = paired_differences(scores, base_scores, self._rule.threshold)
        test.add_round(values, round_.context_sizes)
        if not self._ledger.beyond_window.isdisjoint(draws):
            self._beyond_window.add(length)
        return True

    def _draws_to_ask(self, bar: Any) -> Iterator[Draw]:
        """Choose each draw from the replies so far. It ends when it must wait for more of them."""
        shown = None
        while length := self._next_length():
            draw = self._first_unasked(length)
            if draw is None:
                return
            description = f"range {self._range()}, asking at {self._draws.label(length)}"
            is_news = description != shown
            shown = description
            bar.set_description(description, refresh=is_news)
            bar.set_postfix_str(f"{self._budget.spent:,} tokens", refresh=False)
            bar.update()
            yield draw
            if is_news:  # This comes after the draw, since the budget may not let it be sent.
                self._ledger.save(self._findings("interrupted"))

    def _first_unasked(self, length: int) -> Draw | None:
        if self._base_test and not self._base_test.outcome:
            first_round = self._base_test.rounds
        else:
            first_round = self._search.tests[length].rounds
        last_round = first_round + _MOST_AHEAD // self._draws.strata
        lengths = [self._rule.base, length] if self._rule.base else [length]
        for number in range(first_round, last_round + 1):
            for asked_length in lengths:
                for draw in self._ledger.in_order(self._round(asked_length, number)):
                    if not self._ledger.has_asked(draw):
                        return draw
        return None

    def _why_it_ended(self) -> Stopped:
        if self._base_outcome == "fails":
            return "chance"
        if self._base_outcome == "unanswered":
            return "unanswered"
        if self._search.in_doubt():
            return "budget"
        for length, test in self._search.tests.items():
            if test.outcome == "fails":
                return "decided"
            if test.outcome == "unanswered":
                return "window" if length in self._beyond_window else "unanswered"
        return "max_length"

    def _findings(self, stopped: Stopped) -> LengthFindings:
        estimate = self._search.estimate()
        spendings = [self._spending(length) for length in sorted(self._rounds)]
        return LengthFindings(
            effective_length=estimate.likely,
            low=estimate.low,
            high=estimate.high,
            stopped=stopped,
            prompt_tokens=self._budget.spent,
            cached_tokens=sum(spending.cached_tokens for spending in spendings),
            text=self._text(stopped),
            threshold=self._threshold(),
            tolerance=round(100 * self._rule.tolerance, 6),
            tasks=list(self._draws.tasks),
            window=self._ledger.seen_window(),
            lengths=spendings,
        )

    def _threshold(self) -> float:
        """The score to beat. With a base, it is from that one's rows, the unanswered as right."""
        if not self._rule.base:
            return self._rule.threshold
        base_scores = []
        for round_ in self._rounds.get(self._rule.base, []):
            scores = self._ledger.scores(round_.draws) or []
            base_scores += [1.0 if score is None else score for score in scores]
        return self._rule.threshold * sum(base_scores) / max(len(base_scores), 1)

    def _spending(self, length: int) -> Spending:
        configs = self._draws.entries(length)
        outcome: LengthOutcome = "base"
        if length in self._search.tests:
            outcome = self._search.tests[length].outcome or "in doubt"
        return Spending(
            length=length,
            label=self._draws.label(length),
            rows=sum(draw.config in configs for draw in self._ledger.replies),
            prompt_tokens=sum(self._ledger.tokens_by_config[config] for config in configs),
            outcome=outcome,
            cached_tokens=self._ledger.cached_tokens(configs),
        )

    def _text(self, stopped: Stopped) -> str:
        low = self._search.estimate().low
        if stopped == "chance":
            return "none, since the base score cannot be told from chance"
        if self._base_outcome == "unanswered":
            return "not measured, since the base score is not"
        if stopped == "decided":
            return self._name(low)
        if stopped == "max_length":
            return f"at least {self._name(low)}"
        if stopped == "budget":
            return f"{self._range()} (the budget ran out)"
        if stopped == "interrupted":
            return f"{self._range()} (not finished)"
        unmeasured = min(length for length in self._lengths if length > low)
        cause = "is beyond the window" if stopped == "window" else "had too few answers"
        text = f"{self._name(unmeasured)} {cause}, and was not measured"
        if low:
            return f"at least {self._name(low)}; {text}"
        return text

    def _range(self) -> str:
        _, low, high = self._search.estimate()
        if high < self._lengths[-1]:
            return f"{self._name(low)} to {self._name(high)}"
        if low:
            return f"{self._name(low)} or more"
        return "any length"

    def _name(self, length: int) -> str:
        if length:
            return self._draws.label(length)
        return f"below {self._draws.label(self._lengths[0])}"
