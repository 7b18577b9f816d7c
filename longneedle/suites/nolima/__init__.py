"""NoLiMa: needles that share no word with their question."""

from collections import Counter
from collections.abc import Sequence

from longneedle.authoring import (
    ConfigName,
    Curve,
    Probing,
    ScoredRow,
    Setup,
    Suite,
    Summary,
    Task,
    mean,
    points_by_length,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.figures import Figure, grouped, length_curve, mean_of_best
from longneedle.authoring.tools.haystacks import HAYSTACK_HELP
from longneedle.suites.nolima.checks import check, solve
from longneedle.suites.nolima.needle_sets import SETS, WORDING_FILE
from longneedle.suites.nolima.paper import PAPER
from longneedle.suites.nolima.task import (
    Nolima,
    NolimaColumns,
    NolimaSettings,
    chance_of,
    cluster,
    distractor_values,
)
from longneedle.suites.nolima.versions import VERSIONS

_LENGTHS = ("250", "500", "1k", "2k", "4k", "8k", "16k", "32k", "64k", "128k")
_BASE_LENGTHS = (250, 500, 1000)
_KEPT_SHARE = 0.85


def _parse(config: str) -> ParsedName | None:
    name = ConfigName.parse(config)
    length = name.length(1000)
    if name.task in SETS and length:
        return NolimaSettings, {"length": length}
    return None


def _plan(setup: Setup, settings: NolimaSettings) -> Task:
    return Nolima(setup, settings, ConfigName.parse(setup.recipe.config).task)


def _base_score(name: str, short_rows: Sequence[ScoredRow]) -> Figure:
    """The paper's rule: the mean, over questions, of each one's best score at a short length."""
    return mean_of_best(
        f"base score ({name})",
        short_rows,
        question=lambda row: row.columns(NolimaColumns).label,
        attempt=lambda row: row.target_tokens,
    )


def _beats_chance(name: str, short_rows: Sequence[ScoredRow]) -> bool:
    """The base score is a maximum, which luck raises, so this takes the plain mean of its rows."""
    answers = Counter(tuple(row.answers) for row in short_rows)
    always_one_name = max(answers.values()) / len(short_rows)
    return mean("", short_rows).low > max(chance_of(name), always_one_name)


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    """Sets are not pooled: the base score and effective length are of the first one present."""
    by_set = grouped(rows, lambda row: row.task)
    names = [name for name in SETS if name in by_set]
    first = names[0]
    points = {name: points_by_length(by_set[name], 1000) for name in names}
    short_rows = [row for row in by_set[first] if row.target_tokens in _BASE_LENGTHS]
    long_points = [point for point in points[first] if (point.x or 0) >= _BASE_LENGTHS[-1]]
    summary = Summary()
    if short_rows:
        base = _base_score(first, short_rows)
        summary.figures.append(base)
        labels = [point.label for point in points[first]]
        summary.note_missing("the base score", _LENGTHS[: len(_BASE_LENGTHS)], labels)
        if long_points and base.score is not None and not _beats_chance(first, short_rows):
            summary.effective_length = "none, since the base score cannot be told from chance"
        elif long_points:
            length_curve(summary, long_points, _KEPT_SHARE, base)
            names.remove(first)  # That was its curve.
    else:
        summary.notes.append("No base score or effective length without lengths 250, 500 or 1k.")
    summary.figures += [mean(f"{name}, all lengths", group) for name, group in by_set.items()]
    summary.curves += [Curve(f"{name} by length", points[name]) for name in names if points[name]]
    return summary


SUITE = Suite(
    name="nolima",
    title="NoLiMa",
    summary="needles that share no word with their question",
    configs=[f"{name}_{length}" for name in SETS for length in _LENGTHS],
    config_forms="<set>_<length>, at any length; 1k is 1,000 tokens of haystack",
    parse=_parse,
    plan=_plan,
    solve=solve,
    check=check,
    versions=VERSIONS,
    cluster=cluster,
    distractor_values=distractor_values,
    summarize=_summarize,
    paper=PAPER,
    tasks={
        "main": "the character whom a fact links to the question, in one or two hops",
        "hard": "the same, for the hardest questions",
        "direct": "the same, in the needle's own words",
        "mc": "the same, as a choice among four names",
        "cot": "the same, with reasoning first",
        "distractor": "the same, beside a sentence that shares the question's words",
    },
    probing=Probing(_KEPT_SHARE, _BASE_LENGTHS[0], tasks=["main"], chance=chance_of),
    sources={
        "haystack": HAYSTACK_HELP,
        "needles": "a needle-set JSON file",
        "wording": "TOML, or the folder of upstream's Python files",
    },
    wording=WORDING_FILE,
    citation="Modarressi et al., NoLiMa, arXiv:2502.05167",
    differences=[
        "Needles sit at the nearest sentence end; upstream puts them at line breaks.",
        "The haystack is cut at a word, up to 16 tokens under the length.",
        "A question keeps its character at every depth, and no haystack names that character.",
        "The default tokenizer is `o200k_base`; upstream counts with each model's own.",
    ],
)
