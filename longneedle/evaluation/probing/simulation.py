"""Probes of made-up models, which tell what a real one will cost."""

from collections.abc import Mapping, Sequence
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from longneedle.evaluation.probing.search import Rule, Search

_FALL_A_DOUBLING, _USUAL_BASE, _BEST = 0.08, 0.95, 0.98
_TRIALS = 20


def simulate(
    chances: Mapping[int, NDArray[np.float64]],
    lengths: Sequence[int],
    rule: Rule,
    random: np.random.Generator,
) -> tuple[int, int]:
    """The answer and its cost, for a model with these chances by length and stratum."""
    strata = len(chances[lengths[0]])
    search, cost = Search(lengths, strata, rule), 0
    base_rounds: list[NDArray[np.bool_]] = []
    while length := search.next_length():
        test = search.tests[length]
        values = 1.0 * (random.random(strata) < chances[length])
        cost += strata * length
        if rule.base:
            if test.rounds == len(base_rounds):
                base_rounds.append(random.random(strata) < chances[rule.base])
                cost += strata * rule.base
            values -= rule.threshold * base_rounds[test.rounds]
        test.add_round(values.tolist())
    return search.answer()[0], cost


def likely_and_worst_cost(lengths: Sequence[int], strata: int, rule: Rule) -> tuple[int, int]:
    """For usual curves that cross the bar anywhere, and for one that lies on it throughout."""
    random = np.random.default_rng(0)
    bar = rule.threshold * (_USUAL_BASE if rule.base else 1)

    def cost(scores: Mapping[int, float]) -> int:
        every = {rule.base or 0: _USUAL_BASE, **scores}
        chances = {length: np.full(strata, score) for length, score in every.items()}
        return simulate(chances, list(scores), rule, random)[1]

    steps = np.arange(len(lengths))
    curves = (
        np.clip(bar + _FALL_A_DOUBLING * (crossing - steps), 0, _BEST)
        for crossing in np.linspace(-1, len(lengths), 3 * _TRIALS)
    )
    likely = mean(cost(dict(zip(lengths, curve, strict=True))) for curve in curves)
    worst = sum(max(cost({length: bar}) for _ in range(_TRIALS)) for length in lengths)
    return round(likely), max(worst, round(likely))
