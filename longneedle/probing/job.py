"""A probe that is checked and ready to run."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from statistics import fmean
from typing import Any

from longneedle.authoring.suite import Suite
from longneedle.building.registry import SUITES
from longneedle.core.arguments import check_optional_count
from longneedle.core.errors import LongneedleError
from longneedle.core.lengths import tokens_argument
from longneedle.core.limits import MAX_TOKENS
from longneedle.core.options import Options
from longneedle.models.asking import Asking
from longneedle.models.backend import Backend
from longneedle.probing.budget import Budget
from longneedle.probing.comparing import ComparisonProbe
from longneedle.probing.draws import Draws, tasks_of
from longneedle.probing.effective import LengthProbe
from longneedle.probing.ledger import open_ledger
from longneedle.probing.search import Rule
from longneedle.probing.simulation import Costs, comparison_costs, search_costs
from longneedle.results.findings import ComparisonFindings
from longneedle.results.joined_folders import JoinedFolders
from longneedle.results.loading import results_of_run
from longneedle.results.results import Results
from longneedle.results.run_folder import NEW_FOLDER, RunFolder
from longneedle.results.usage import Price, price_of
from longneedle.running.model_fit import fitted_to
from longneedle.running.setup import RunSetup

Tokens = int | str
# A doubling is left out if the longest length is within this factor of it.
_NEARLY_THE_SAME_LENGTH = 1.05


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """What a probe is asked to find. The docstring of `probe` explains each."""

    tasks: str | Sequence[str] | None = None
    min_length: Tokens | None = None
    max_length: Tokens = "128k"
    length: Tokens | None = None
    tolerance: float = 2
    threshold: float | None = None
    budget: Tokens | None = None
    window: int | None = None

    @classmethod
    def take_from(cls, keywords: dict[str, Any]) -> "SearchOptions":
        """Remove the options of the search from a function's keywords, and give them."""
        given = [option.name for option in fields(cls) if option.name in keywords]
        return cls(**{name: keywords.pop(name) for name in given})


@dataclass
class ProbeJob:
    models: Sequence[Backend]  # There is one, or there are two to compare.
    asking: Asking
    window: int | None
    draws: Draws
    lengths: list[int]
    rule: Rule
    budget: int | None
    price: Price | None
    same_model: bool

    @property
    def is_comparison(self) -> bool:
        return len(self.models) == 2

    def run(self, out: str | os.PathLike[str]) -> None:
        first_folder = RunFolder(out)
        self._check_same_kind(first_folder)
        folders = [first_folder, first_folder.against]
        setups = [
            RunSetup(model, self.asking, folder, self.same_model)
            for model, folder in zip(self.models, folders, strict=False)
        ]
        for setup in setups:  # Both folders are checked before either is written to.
            setup.earlier_replies(is_probe=True)
        budget = Budget(self.budget)
        with contextlib.ExitStack() as stack:
            ledgers = [
                stack.enter_context(open_ledger(setup, self.window, self.draws, budget, self.price))
                for setup in setups
            ]
            if self.is_comparison:
                ComparisonProbe(ledgers[0], ledgers[1], self.lengths[0], self.rule.tolerance).run()
            else:
                LengthProbe(ledgers[0], self.lengths, self.rule).run()

    def results(self, out: str | os.PathLike[str]) -> Results:
        return results_of_run(JoinedFolders(RunFolder(out)))

    def costs(self) -> Costs:
        """The likely and the worst number of prompt tokens, by simulation."""
        strata = self.draws.strata
        questions = self.draws.questions
        if self.is_comparison:
            costs = comparison_costs(self.lengths[0], strata, self.rule.tolerance, questions)
        else:
            window = self.window or self.models[0].capabilities.window or MAX_TOKENS
            lengths = [length for length in self.lengths if length <= window] or self.lengths[:1]
            costs = search_costs(lengths, strata, self.rule, questions)
        if self.budget is None:
            return costs
        return Costs(min(costs.likely, self.budget), min(costs.worst, self.budget))

    def _check_same_kind(self, folder: RunFolder) -> None:
        if not folder.exists():
            return
        findings = folder.record().findings
        if findings and isinstance(findings, ComparisonFindings) != self.is_comparison:
            raise LongneedleError(f"{folder.path} is another kind of probe. {NEW_FOLDER}")


def prepare_probe(
    models: Sequence[Backend],
    given_suite: str | Suite,
    keywords: Mapping[str, Any],
    out: str | os.PathLike[str] | None,
) -> ProbeJob:
    """Check what is asked. `keywords` are the options of the search, of asking and of a build."""
    suite = SUITES.get(given_suite)
    remaining = dict(keywords)
    search = SearchOptions.take_from(remaining)
    asking = Asking.take_from(remaining)
    price = price_of(remaining.pop("price", None))
    same_model = remaining.pop("same_model", False)
    options = Options.from_keywords(remaining)
    if options.generator_version is None:
        options = replace(options, generator_version=_version_begun_with(out, suite))
    check_optional_count("window", search.window)

    tolerance = _share("tolerance", search.tolerance, least=0.5, most=25)
    if len(models) == 2:
        rule = Rule(threshold=0, tolerance=tolerance)
        lengths = [_length_to_compare_at(suite, search)]
    else:
        lengths = _lengths_to_search(suite, search)
        rule = _rule(suite, search.threshold, tolerance)
    budget = _budget(search.budget, lengths[0])

    tasks = tasks_of(suite, search.tasks)
    if rule.base:
        rule = rule._replace(chance=fmean(map(suite.probing.chance, tasks)))
    draws = Draws(suite, tasks, fitted_to(models[0], options, suite, asking), lengths[0])
    first_row = draws.row(draws.round(lengths[0], 0).draws[0])
    for model in models:
        model.check(asking.request(first_row))
    return ProbeJob(models, asking, search.window, draws, lengths, rule, budget, price, same_model)


def _version_begun_with(out: str | os.PathLike[str] | None, suite: Suite) -> int | None:
    """A probe that an earlier release began goes on with that release's rows."""
    if out is None or not RunFolder(out).exists():
        return None
    entries = RunFolder(out).record().configs.values()
    versions = [entry.generator_version for entry in entries if entry.recipe.suite == suite.name]
    return max(versions, default=None)


def _share(name: str, points: Any, *, least: float, most: float) -> float:
    """The argument `name`, which is given in points, as a share from 0 to 1."""
    if type(points) not in (int, float) or not least <= points <= most:
        raise LongneedleError(
            f"`{name}=` is in points, from {least:g} to {most:g}, not {points!r}."
        )
    return points / 100


def _rule(suite: Suite, threshold: float | None, tolerance: float) -> Rule:
    if threshold is not None:
        return Rule(_share("threshold", threshold, least=2, most=99.9), tolerance)
    if suite.probing.threshold is None:
        raise LongneedleError(
            f"{suite.name} has no rule for an effective length. Pass one, like `threshold=85`."
        )
    return Rule(suite.probing.threshold, tolerance, suite.probing.base_length)


def _length(name: str, value: Tokens, suite: Suite) -> int:
    tokens = tokens_argument(name, value, suite.kilo)
    if tokens > MAX_TOKENS:
        raise LongneedleError(f"`{name}=` must be at most 10m.")
    return tokens


def _length_to_compare_at(suite: Suite, search: SearchOptions) -> int:
    if search.length:
        return _length("length", search.length, suite)
    return _length("max_length", search.max_length, suite)


def _lengths_to_search(suite: Suite, search: SearchOptions) -> list[int]:
    """Doublings from the shortest length, and the longest length itself."""
    if search.length is not None:
        raise LongneedleError("`length=` is for `against=`. Use `min_length=` and `max_length=`.")
    longest = _length("max_length", search.max_length, suite)
    if search.min_length is None:
        length = min(_length("min_length", suite.probing.shortest, suite), longest)
    else:
        length = _length("min_length", search.min_length, suite)
    if length > longest:
        raise LongneedleError("`max_length=` must be at least `min_length=`.")
    lengths = []
    while _NEARLY_THE_SAME_LENGTH * length < longest:
        lengths.append(length)
        length *= 2
    return [*lengths, longest]


def _budget(given: Tokens | None, shortest_length: int) -> int | None:
    if given is None:
        return None
    budget = tokens_argument("budget", given, kilo=1000)
    least = 2 * shortest_length
    if budget < least:
        raise LongneedleError(f"`budget=` is too small for a row. Raise it above {least:,}.")
    return budget
