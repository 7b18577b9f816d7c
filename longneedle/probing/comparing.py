"""The probe that tells whether a second model is worse than the first, at one length."""

import math
from itertools import chain

from longneedle.core.progress import progress_bar
from longneedle.probing.betting import paired_differences
from longneedle.probing.draws import Round
from longneedle.probing.ledger import Ledger
from longneedle.probing.search import comparison_test
from longneedle.results.findings import ComparisonFindings, Spending, Stopped

_BATCH_SHARE = 0.125  # The models take turns, in batches of this share of the rounds so far.
_IS_WORSE = {"fails": True, "passes": False}


class ComparisonProbe:
    def __init__(self, first: Ledger, second: Ledger, length: int, tolerance: float) -> None:
        self._first = first
        self._second = second
        self._ledgers = (first, second)
        self._draws = first.draws
        self._budget = first.budget
        self._length = length
        self._tolerance = tolerance
        draws = first.draws
        self._test = comparison_test(draws.strata, tolerance, draws.questions, len(draws.tasks))
        self._paired_rows = 0
        self._total_difference = 0.0

    def run(self) -> None:
        for ledger in self._ledgers:
            ledger.open_length(self._length)
        has_ended = False
        try:
            if (
                not self._first.replies
            ):  # A probe that goes on has its findings, and may ask nothing.
                self._save(has_ended)
            with progress_bar("probe", None) as bar:
                while not self._test.outcome and not self._budget.ran_out:
                    rows_before = self._paired_rows
                    self._take_in(self._ask_a_batch())
                    bar.set_postfix_str(self._basis(), refresh=False)
                    bar.update(self._paired_rows - rows_before)
            has_ended = True
        finally:
            self._save(has_ended)

    def _ask_a_batch(self) -> list[Round]:
        done = self._test.rounds
        last = math.ceil((1 + _BATCH_SHARE) * done)
        rounds = [self._draws.round(self._length, number) for number in range(done, last + 1)]
        for ledger in self._ledgers:
            ledger.ask(chain.from_iterable(map(ledger.in_order, rounds)))
        return rounds

    def _take_in(self, rounds: list[Round]) -> None:
        for round_ in rounds:
            first_scores = self._first.scores(round_.draws)
            second_scores = self._second.scores(round_.draws)
            if self._test.outcome or first_scores is None or second_scores is None:
                return
            differences = paired_differences(second_scores, first_scores)
            self._test.add_round(differences, round_.context_sizes)
            self._paired_rows += len(differences)
            self._total_difference += sum(filter(None, second_scores))
            self._total_difference -= sum(filter(None, first_scores))

    @property
    def _difference(self) -> float | None:
        """The second model's score less the first's, if both have one."""
        if not self._paired_rows or not self._test.has_enough_answers:
            return None
        return self._total_difference / self._paired_rows

    def _basis(self) -> str:
        rows = f"{self._paired_rows:,} paired rows"
        if self._test.answered_rows < self._paired_rows:
            rows += f", of which both answered {self._test.answered_rows:,}"
        if self._difference is None:
            return f"on {rows}"
        return f"{100 * self._difference:+.1f} on {rows}"

    def _save(self, has_ended: bool) -> None:
        stopped = self._why_it_stopped(has_ended)
        worse = _IS_WORSE.get(self._test.outcome or "")
        rows = sum(len(ledger.replies) for ledger in self._ledgers)
        configs = self._draws.entries(self._length)
        cached_tokens = sum(ledger.cached_tokens(configs) for ledger in self._ledgers)
        label = self._draws.label(self._length)
        spending = Spending(
            self._length, label, rows, self._budget.spent, cached_tokens=cached_tokens
        )
        for ledger in self._ledgers:
            findings = ComparisonFindings(
                worse=worse,
                difference=self._difference,
                length=self._length,
                stopped=stopped,
                prompt_tokens=self._budget.spent,
                cached_tokens=cached_tokens,
                text=self._text(worse, stopped),
                tolerance=round(100 * self._tolerance, 6),
                tasks=list(self._draws.tasks),
                window=ledger.seen_window(),
                lengths=[spending],
            )
            ledger.save(findings)

    def _why_it_stopped(self, has_ended: bool) -> Stopped:
        if self._test.outcome in _IS_WORSE:
            return "decided"
        if self._test.outcome == "unanswered":
            if any(ledger.beyond_window for ledger in self._ledgers):
                return "window"
            return "unanswered"
        if has_ended:
            return "budget"
        return "interrupted"

    def _text(self, worse: bool | None, stopped: Stopped) -> str:
        first = self._first.model_name
        second = self._second.model_name
        label = self._draws.label(self._length)
        if worse is None:
            return (
                f"undecided whether {second} is worse than {first} at {label} (stopped: {stopped})"
            )
        basis = self._basis()
        if worse:
            return f"{second} is worse than {first} at {label} ({basis})"
        points = f"{100 * self._tolerance:g} points"
        return f"{second} is not {points} worse than {first} at {label} ({basis})"
