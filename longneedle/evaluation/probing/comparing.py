"""The probe that tells whether a second model is worse than the first, at one length."""

import math
from typing import Any

from longneedle.core.progress import progress_bar
from longneedle.evaluation.probing.betting import SequentialTest
from longneedle.evaluation.probing.effective import differences
from longneedle.evaluation.probing.ledger import Ledger
from longneedle.evaluation.probing.search import RISK

_GROWTH = 0.125  # The models take turns, in batches of this share of the rounds so far.


def comparison_test(strata: int, tolerance: float) -> SequentialTest:
    """Fails if the difference is surely below 0, and passes if surely above `-tolerance`."""
    return SequentialTest(strata, -tolerance / 2, tolerance / 2, (RISK, RISK), -1.0)


def compare(first: Ledger, second: Ledger, length: int, tolerance: float) -> None:
    draws, budget = first.draws, first.budget
    test, finished = comparison_test(draws.strata, tolerance), False
    for ledger in (first, second):
        ledger.open(length)

    def save() -> None:
        found = _found(test, finished, first, second, length, tolerance)
        for ledger in (first, second):
            ledger.save(**found, window=ledger.window())

    try:
        save()
        with progress_bar("probe", None) as bar:
            while not (test.outcome or budget.ran_out):
                numbers = range(test.rounds, math.ceil((1 + _GROWTH) * test.rounds) + 1)
                rounds = [draws.round(length, number) for number in numbers]
                for ledger in (first, second):
                    ledger.ask(draw for own in rounds for draw in own)
                for own in rounds:
                    old, new = first.scores(own), second.scores(own)
                    if test.outcome or old is None or new is None:
                        break
                    test.add_round(differences(new, old, 1))
                    bar.set_postfix_str(f"{100 * test.mean:+.1f} points", refresh=False)
                    bar.update(len(own))
        finished = True
    finally:
        save()


def _found(
    test: SequentialTest, ended: bool, first: Ledger, second: Ledger, length: int, tolerance: float
) -> dict[str, Any]:
    old, new = (ledger.session.model.identity["model"] for ledger in (first, second))
    label, points = first.draws.label(length), f"{100 * tolerance:g} points"
    worse = {"fails": True, "passes": False}.get(test.outcome or "")
    if worse is not None:
        stopped = "decided"
        text = f"is worse than {old}" if worse else f"is not {points} worse than {old}"
        text = f"{new} {text} at {label} ({100 * test.mean:+.1f} on {test.answered:,} paired rows)"
    else:
        stopped = "budget" if ended else "interrupted"
        if test.outcome:
            stopped = "window" if first.beyond_window | second.beyond_window else "unanswered"
        text = f"undecided whether {new} is worse than {old} at {label} (stopped: {stopped})"
    rows, tokens = len(first.replies) + len(second.replies), first.budget.spent
    return {
        "worse": worse,
        "difference": test.mean if test.answered else None,
        "length": length,
        "stopped": stopped,
        "prompt_tokens": tokens,
        "text": text,
        "tolerance": round(100 * tolerance, 6),
        "tasks": list(first.draws.tasks),
        "lengths": [{"length": length, "label": label, "rows": rows, "prompt_tokens": tokens}],
    }
