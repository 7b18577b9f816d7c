"""The verdict: each model's headline on each suite, how it compares, and what to keep in mind."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longneedle.building.registry import kilo_of, title_of
from longneedle.results.comparisons import Comparison, within_a_sweep
from longneedle.results.findings import AnyFindings, ComparisonFindings
from longneedle.results.rivals import Entrant, best_first, entrants_of, rival_of
from longneedle.results.scored_run import Models
from longneedle.results.setting_curves import PAGE_CURVE_TITLES, SettingCurve
from longneedle.results.unanswered import places_without_a_score
from longneedle.results.variant import Variant
from longneedle.scoring.aggregate import Curve, Figure


class Standing(NamedTuple):
    """One cell of the verdict's table."""

    name: str
    model: str
    variant: Variant
    without_a_score: list[str]
    against_rival: Comparison | None  # Against the baseline, or the best model.
    against_reference: Comparison | None  # Against the same model's text, or its default settings.

    @property
    def headline(self) -> Figure | None:
        if self.variant.probe:  # A probe chose its rows by their scores, so their mean is biased.
            return None
        return self.variant.headline.figure

    @property
    def strict(self) -> Figure | None:
        """The strict figure, where it is not the headline itself."""
        headline = self.variant.headline
        if self.headline and headline.strict is not headline.figure:
            return headline.strict
        return None

    @property
    def effective_length(self) -> str | None:
        return self.variant.summary.effective_length_text

    @property
    def bar(self) -> float | None:
        """The score that a length had to pass."""
        bars = [curve.threshold for curve in self.variant.summary.curves]
        return next((bar for bar in bars if bar is not None), None)

    @property
    def notes(self) -> list[str]:
        summary = self.variant.summary
        return [*(f"{label}: {count}." for label, count in summary.counts.items()), *summary.notes]


class SuiteVerdict(NamedTuple):
    suite: str
    title: str
    standings: list[Standing]  # The best model comes first, with all its variants.
    setting_curves: dict[str, dict[str, SettingCurve]]  # By their title, and then by model.

    @property
    def label(self) -> str | None:
        """The headline's label, if it is the same for every model that has one."""
        labels = {standing.headline.label for standing in self.standings if standing.headline}
        if len(labels) == 1:
            return labels.pop()
        return None

    @property
    def bar(self) -> float | None:
        """The bar, if it is the same for every model. One that follows a base score is not."""
        bars = {standing.bar for standing in self.standings} - {None}
        if len(bars) == 1:
            return bars.pop()
        return None

    @property
    def comparisons(self) -> list[Comparison]:
        """Each pair once, though a baseline may be its own sweep's reference too."""
        found = [standing.against_rival for standing in self.standings]
        found += [standing.against_reference for standing in self.standings]
        pairs: dict[frozenset[str], Comparison] = {}
        for each in filter(None, found):
            pairs.setdefault(frozenset([each.name, each.baseline_name]), each)
        return list(pairs.values())

    def standing_of(self, name: str) -> Standing | None:
        return next((standing for standing in self.standings if standing.name == name), None)


class ProbeVerdict(NamedTuple):
    model: str
    title: str
    found: AnyFindings


class Verdict(NamedTuple):
    suites: list[SuiteVerdict]
    probes: list[ProbeVerdict]
    baseline: str | None

    @property
    def scored_suites(self) -> list[SuiteVerdict]:
        """The suites without their probes, which have findings in place of a headline."""
        suites = []
        for suite in self.suites:
            standings = [each for each in suite.standings if not each.variant.probe]
            if standings:
                suites.append(suite._replace(standings=standings))
        return suites

    @property
    def names(self) -> list[str]:
        """The lines of the table of models by suites."""
        standings = (each for suite in self.scored_suites for each in suite.standings)
        return list(dict.fromkeys(standing.name for standing in standings))


def verdict_of(models: Models, baseline: str | None = None) -> Verdict:
    suites = dict.fromkeys(suite for run in models.values() for suite in run.variants)
    by_suite = [_suite_verdict(suite, models, baseline) for suite in suites]
    return Verdict(by_suite, list(_probes(models)), baseline)


def _probes(models: Models) -> Iterator[ProbeVerdict]:
    """The two models of a comparison hold the same findings, which are given once."""
    comparisons_given = set()
    for model, run in models.items():
        if run.probe is None or run.probe.text in comparisons_given:
            continue
        if isinstance(run.probe, ComparisonFindings):
            comparisons_given.add(run.probe.text)
        yield ProbeVerdict(model, title_of(run.rows[0].suite), run.probe)


def _suite_verdict(suite: str, models: Models, baseline: str | None) -> SuiteVerdict:
    entrants = entrants_of(models, suite)
    ranking = best_first(entrants)
    all_lengths = {row.target_tokens for each in entrants for row in each.variant.rows}
    lengths = set(filter(None, all_lengths))
    standings = []
    for model in _models_in_order(ranking, baseline):
        variants = models[model].variants[suite]
        against_references = within_a_sweep(model, variants)
        for variant in variants:
            entrant = Entrant(model, variant)
            rival = rival_of(entrant, ranking, baseline)
            standing = Standing(
                name=entrant.name,
                model=model,
                variant=variant,
                without_a_score=places_without_a_score(variant.rows, lengths, kilo_of(suite)),
                against_rival=entrant.against(rival) if rival else None,
                against_reference=against_references.get(variant),
            )
            standings.append(standing)
    return SuiteVerdict(suite, title_of(suite), standings, _curves(suite, standings, models))


def _curves(
    suite: str, standings: Sequence[Standing], models: Models
) -> dict[str, dict[str, SettingCurve]]:
    """A model that got only text stands beside the curves of pages, and has no point on them."""
    by_title: dict[str, dict[str, SettingCurve]] = {}
    for model in dict.fromkeys(standing.model for standing in standings):
        for each in models[model].setting_curves[suite]:
            by_title.setdefault(each.curve.title, {})[model] = each
    for standing in standings:
        if standing.variant.is_pages_as_text and not standing.variant.values:
            for title in PAGE_CURVE_TITLES & by_title.keys():
                by_title[title][standing.model] = SettingCurve(Curve(title, []), standing.headline)
    return by_title


def _models_in_order(ranking: Sequence[Entrant], baseline: str | None) -> list[str]:
    models = dict.fromkeys(entrant.model for entrant in ranking)
    return sorted(models, key=lambda model: model != baseline)
