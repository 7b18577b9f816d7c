"""Probes of models simulated from published curves, against fixed grids."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longneedle.probing.search import Rule
from longneedle.probing.simulation import Contexts, simulate

_SEEDS, _TOLERANCE = 30, 0.02
_SPREADS = (1.0, 2.5)  # The standard deviation of the tasks' difficulty, in logits.
_QUESTIONS = 16
_CORRELATIONS = (0.02, 0.3, 1.0)  # Between the scores of two rows on one context.


class Case(NamedTuple):
    lengths: list[int]
    chances: dict[int, NDArray[np.float64]]
    rule: Rule

    def is_right(self, answer: int) -> bool:
        base = self.chances[self.rule.base].mean() if self.rule.base else 1
        gaps = {n: self.chances[n].mean() - self.rule.threshold * base for n in self.lengths}
        following = [gap for length, gap in gaps.items() if length > answer][:1]
        passed = [gap for length, gap in gaps.items() if length <= answer]
        return all(gap > -_TOLERANCE for gap in passed) and all(g <= _TOLERANCE for g in following)

    def grid_answer(self, rows: int, random: np.random.Generator) -> int:
        scores = {n: random.binomial(rows, p).mean() / rows for n, p in self.chances.items()}
        bar, answer = self.rule.threshold * (scores[self.rule.base] if self.rule.base else 1), 0
        for length in self.lengths:
            if scores[length] <= bar:
                break
            answer = length
        return answer

    def grid_cost(self, rows: int) -> int:
        return sum(rows * len(chances) * length for length, chances in self.chances.items())


def _unequal(score: float, ease: NDArray[np.float64]) -> NDArray[np.float64]:
    low, high = -20.0, 20.0
    for _ in range(40):
        chances = 1 / (1 + np.exp(-ease - (middle := (low + high) / 2)))
        low, high = (middle, high) if chances.mean() < score else (low, middle)
    return chances


def _cases(path: Path, rule: Rule, strata: int, points: int, spread: float) -> Iterator[Case]:
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    with path.open(encoding="utf-8") as file:
        for line in filter(lambda line: line["score"], csv.DictReader(file)):
            if rule.base:
                curves[line["model"]][rule.base] = float(line["base_score"]) / 100
            curves[line["model"]][int(line["tokens"])] = float(line["score"]) / 100
    random = np.random.default_rng(0)
    for curve in (curve for curve in curves.values() if len(curve) >= points):
        for _ in range(_SEEDS):
            ease = random.normal(0, spread, strata)
            chances = {length: _unequal(score, ease) for length, score in curve.items()}
            yield Case(sorted(curve.keys() - {rule.base}), chances, rule)


def _measure(name: str, cases: list[Case], full_rows: int) -> None:
    random = np.random.default_rng(1)
    probes = [simulate(case.chances, case.lengths, case.rule, random) for case in cases]
    right = np.mean([case.is_right(found[0]) for case, found in zip(cases, probes, strict=True)])
    cost = np.mean([found[1] for found in probes])
    full = np.mean([case.grid_cost(full_rows) for case in cases])
    rows = 10
    while (
        np.mean([c.is_right(c.grid_answer(rows, random)) for c in cases for _ in range(2)]) < right
    ):
        rows += 1 + rows // 20
    print(
        f"{name}: {len(cases) // _SEEDS} curves, {right:.1%} right, {cost / 1e6:.1f}M tokens: "
        f"1/{full / cost:.0f} of the full grid, and 1/{full * rows / full_rows / cost:.1f} of the "
        f"cheapest grid that is right as often ({rows} rows for each stratum and length)"
    )


def _measure_with_questions(cases: list[Case], contexts: Contexts) -> None:
    """The rows after a context's first are taken to cost nothing but their question."""
    random = np.random.default_rng(1)
    probes = [simulate(case.chances, case.lengths, case.rule, random, contexts) for case in cases]
    right = np.mean([case.is_right(found[0]) for case, found in zip(cases, probes, strict=True)])
    sent = np.mean([found.prompt_tokens for found in probes])
    print(
        f"{contexts.questions} questions that correlate by {contexts.correlation}: {right:.1%} "
        f"right, {sent / 1e6:.1f}M tokens, {sent / contexts.questions / 1e6:.1f}M of them uncached"
    )


def run(data: Path) -> None:
    for spread in _SPREADS:
        ruler = _cases(data / "curves/ruler.csv", Rule(0.856, _TOLERANCE), 13, 6, spread)
        _measure(f"RULER, spread {spread}", list(ruler), 500)
    cases = list(_cases(data / "curves/ruler.csv", Rule(0.856, _TOLERANCE), 13, 6, _SPREADS[0]))
    for correlation in _CORRELATIONS:
        _measure_with_questions(cases, Contexts(_QUESTIONS, correlation))
    nolima = _cases(data / "curves/nolima.csv", Rule(0.85, _TOLERANCE, 250), 12, 2, _SPREADS[0])
    _measure(f"NoLiMa, spread {_SPREADS[0]}", list(nolima), 7540 // 12)
