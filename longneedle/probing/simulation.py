"""Probes of made-up models, which tell what a real one will cost."""

import math
from collections.abc import Mapping, Sequence
from statistics import mean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longneedle.probing.search import Rule, Search, comparison_test
from longneedle.scoring.intervals import Floats

# A usual model loses this much with each doubling of the length, from at most the best score.
_FALL_A_DOUBLING = 0.08
_BEST_SCORE = 0.98
_USUAL_BASE_SCORE = 0.95
_USUAL_CURVES = 60
_WORST_CASE_TRIALS = 20
_COMPARISON_TRIALS = 10
# Two models differ on this share of the rows: usually, and at worst.
_USUAL_DISAGREEMENT = 0.02
_WORST_DISAGREEMENT = 0.5
# The scores of two rows on one context correlate by this much: usually, and at worst.
_USUAL_CORRELATION = 0.1
_WORST_CORRELATION = 1.0


class Contexts(NamedTuple):
    """How many rows share a context, and how much their scores correlate."""

    questions: int = 1
    correlation: float = 0.0

    def uniforms(self, strata: int, random: np.random.Generator) -> Floats:
        """A number from 0 to 1 for each row of a round. Some rows take their context's number."""
        shared = np.repeat(random.random(strata), self.questions)
        if self.questions == 1:
            return shared
        takes_shared = random.random(len(shared)) < math.sqrt(self.correlation)
        return np.where(takes_shared, shared, random.random(len(shared)))


_LONE_ROWS = Contexts()


class Simulated(NamedTuple):
    effective_length: int
    prompt_tokens: int


class Costs(NamedTuple):
    """In prompt tokens."""

    likely: int
    worst: int


def simulate(
    chances: Mapping[int, Floats],
    lengths: Sequence[int],
    rule: Rule,
    random: np.random.Generator,
    contexts: Contexts = _LONE_ROWS,
) -> Simulated:
    """Probe a model that has these chances of being right, by length and stratum."""
    strata = len(chances[lengths[0]])
    questions = contexts.questions
    search = Search(lengths, strata, rule, questions=questions)

    def are_right(length: int) -> NDArray[np.bool_]:
        return contexts.uniforms(strata, random) < np.repeat(chances[length], questions)

    prompt_tokens = 0
    base_rounds: list[NDArray[np.bool_]] = []
    while length := search.next_length():
        test = search.tests[length]
        values = are_right(length).astype(float)
        prompt_tokens += len(values) * length
        if rule.base:
            if test.rounds == len(base_rounds):  # All lengths share the base's rounds.
                base_rounds.append(are_right(rule.base))
                prompt_tokens += len(values) * rule.base
            values -= rule.threshold * base_rounds[test.rounds]
        test.add_round(values.tolist(), [questions] * strata)
    return Simulated(search.estimate().likely, prompt_tokens)


def search_costs(lengths: Sequence[int], strata: int, rule: Rule, questions: int) -> Costs:
    """Likely: usual curves that cross the bar anywhere. Worst: one that lies on it throughout."""
    random = np.random.default_rng(0)
    bar = rule.threshold
    base_scores = {}
    if rule.base:
        bar *= _USUAL_BASE_SCORE
        base_scores = {rule.base: _USUAL_BASE_SCORE}

    def cost(scores: dict[int, float], correlation: float) -> int:
        every_score = base_scores | scores
        chances = {length: np.full(strata, score) for length, score in every_score.items()}
        contexts = Contexts(questions, correlation)
        return simulate(chances, list(scores), rule, random, contexts).prompt_tokens

    usual_costs = []
    doublings = np.arange(len(lengths))
    for crossing in np.linspace(-1, len(lengths), _USUAL_CURVES):
        curve = np.clip(bar + _FALL_A_DOUBLING * (crossing - doublings), 0, _BEST_SCORE)
        usual_costs.append(cost(dict(zip(lengths, curve, strict=True)), _USUAL_CORRELATION))
    likely = round(mean(usual_costs))
    worst = 0
    for length in lengths:
        worst += max(cost({length: bar}, _WORST_CORRELATION) for _ in range(_WORST_CASE_TRIALS))
    return Costs(likely, max(worst, likely))


def comparison_costs(length: int, strata: int, tolerance: float, questions: int) -> Costs:
    """Likely: two nearly equal models. Worst: two that often disagree, with a gap on the bar."""
    usual_contexts = Contexts(questions, _USUAL_CORRELATION)
    worst_contexts = Contexts(questions, _WORST_CORRELATION)
    likely = _rows_to_decide(strata, usual_contexts, tolerance, _USUAL_DISAGREEMENT, gap=0)
    worst = _rows_to_decide(strata, worst_contexts, tolerance, _WORST_DISAGREEMENT, tolerance / 2)
    tokens_a_pair = 2 * length
    return Costs(int(tokens_a_pair * mean(likely)), tokens_a_pair * max(worst))


def _rows_to_decide(
    strata: int, contexts: Contexts, tolerance: float, disagreement: float, gap: float
) -> list[int]:
    random = np.random.default_rng(0)
    chance_of_loss = (disagreement + gap) / 2  # For the second model, on one row.
    chance_of_win = (disagreement - gap) / 2
    rows = []
    for _ in range(_COMPARISON_TRIALS):
        test = comparison_test(strata, tolerance, contexts.questions)
        while not test.outcome:
            draws = contexts.uniforms(strata, random)
            differences = (draws >= 1 - chance_of_win).astype(float) - (draws < chance_of_loss)
            test.add_round(differences.tolist(), [contexts.questions] * strata)
        rows.append(test.answered_rows)
    return rows
