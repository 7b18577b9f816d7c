"""What a reader of a verdict must keep in mind. Each thing is said once, with where it holds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from longneedle.core.errors import some
from longneedle.results.row_scores import FLAGS
from longneedle.results.verdict import SuiteVerdict, Verdict

_DIFFERENT_ROWS = (
    "These models were asked different rows, so their own scores do not compare. Each difference "
    "is of the rows that its two models share"
)
_FEW_CLUSTERS = (
    "The rows share fewer than ten needles or contexts, so their intervals are wide. More facts or "
    "samples narrow them, and more depths do not"
)
_MOST_NAMED = 8


class _Remark(NamedTuple):
    text: str
    suite: SuiteVerdict
    name: str | None  # The line that it is of, or None for the whole suite.


class Comparability(NamedTuple):
    sentence: str
    reasons: list[str]


def caveats_of(verdict: Verdict) -> list[str]:
    suites = verdict.scored_suites
    remarks = [remark for suite in suites for remark in _remarks(suite, verdict.baseline)]
    return [f"{text}." for text in [*_each_once(remarks, verdict), *_flag_texts(verdict)]]


def _remarks(suite: SuiteVerdict, baseline: str | None) -> Iterator[_Remark]:
    for standing in suite.standings:
        if standing.headline and standing.headline.errors.has_few_clusters:
            yield _Remark(_FEW_CLUSTERS, suite, standing.name)
    between_models = [each.against_rival for each in suite.standings if each.against_rival]
    if not all(comparison.shares_all_rows for comparison in between_models):
        yield _Remark(_DIFFERENT_ROWS, suite, None)
    for comparison in between_models:
        swept = comparison.variant.values.keys() | comparison.baseline.values.keys()
        unnamed = [key for key in comparison.built_otherwise if key not in swept]
        if unnamed:
            text = f"The rows differ in {some(unnamed)}, and are paired by cell and sample"
            yield _Remark(text, suite, None)
    if len({standing.model for standing in suite.standings}) == 1 and baseline is None:
        return
    compared = {name for each in suite.comparisons for name in (each.name, each.baseline_name)}
    for standing in suite.standings:
        if standing.headline and standing.name not in compared and standing.model != baseline:
            other = baseline or "another model"
            yield _Remark(f"No row is shared with {other}", suite, standing.name)


def comparability_of(verdict: Verdict) -> Iterator[Comparability]:
    comparable: list[_Remark] = []
    not_comparable: list[_Remark] = []
    reasons = []
    for suite in verdict.scored_suites:
        for standing in suite.standings:
            own_reasons = standing.variant.headline.reasons
            reasons += [_Remark(reason.text, suite, standing.name) for reason in own_reasons]
            side = not_comparable if own_reasons else comparable
            side.append(_Remark("", suite, standing.name))
    if comparable:
        sentence = f"The scores of {_where(comparable)} are comparable with published ones."
        yield Comparability(sentence, [])
    if not_comparable:
        sentence = f"The scores of {_where(not_comparable)} are not comparable with published ones:"
        yield Comparability(sentence, _each_once(reasons, verdict))


def _each_once(remarks: Iterable[_Remark], verdict: Verdict) -> list[str]:
    by_text: dict[str, list[_Remark]] = {}
    for remark in remarks:
        by_text.setdefault(remark.text, []).append(remark)
    everywhere = ", ".join(suite.title for suite in verdict.scored_suites)
    texts = []
    for text, own in by_text.items():
        where = _where(own)
        texts.append(text if where == everywhere else f"{text} ({where})")
    return texts


def _where(remarks: Iterable[_Remark]) -> str:
    """A suite's title stands for all its lines."""
    names_by_title: dict[str, list[str | None]] = {}
    sizes = {}
    for remark in remarks:
        names_by_title.setdefault(remark.suite.title, []).append(remark.name)
        sizes[remark.suite.title] = len(remark.suite.standings)
    places = []
    for title, names in names_by_title.items():
        named = list(dict.fromkeys(filter(None, names)))
        if None in names or len(named) == sizes[title]:
            places.append(title)
        else:
            places.append(f"{' and '.join(named)} on {title}")
    return ", ".join(places)


def _flag_texts(verdict: Verdict) -> Iterator[str]:
    places_by_flag: dict[str, list[str]] = {}
    for suite in verdict.scored_suites:
        for standing in suite.standings:
            for flag, share in standing.variant.common_flags().items():
                place = f"{share:.0%} of {standing.name} on {suite.title}"
                places_by_flag.setdefault(flag, []).append(place)
    for flag, places in places_by_flag.items():
        shares = some(places, _MOST_NAMED)
        yield f"The flag {flag} ({FLAGS[flag]}) touches over a tenth of the rows: {shares}"
