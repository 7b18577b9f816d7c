"""NeedleBench V2: retrieval and reasoning over a haystack, and the Ancestral Trace Challenge."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from longneedle.authoring import (
    ConfigName,
    Curve,
    Probing,
    ScoredRow,
    Setup,
    Suite,
    Summary,
    Task,
    mean_of,
    points_by_length,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.figures import Figure, grouped, points_by
from longneedle.authoring.tools.haystacks import HAYSTACK_HELP
from longneedle.authoring.tools.messages import some
from longneedle.scoring import contains_all
from longneedle.suites.needlebench.atc import Atc, AtcSettings
from longneedle.suites.needlebench.checks import check
from longneedle.suites.needlebench.haystack_tasks import (
    CONTEXT_AND_BUFFER,
    SIZES,
    HaystackSettings,
    MultiReasoning,
    MultiRetrieval,
    ReasoningSettings,
    Single,
)
from longneedle.suites.needlebench.names import task_and_language
from longneedle.suites.needlebench.paper import ATC_COUNTS, PAPER
from longneedle.suites.needlebench.shortcuts import SHORTCUTS
from longneedle.suites.needlebench.solver import solve
from longneedle.suites.needlebench.sources import WORDING_FILE, NeedleColumns
from longneedle.suites.needlebench.versions import VERSIONS

_TASKS: dict[str, Any] = {
    "single": Single,
    "multi_retrieval": MultiRetrieval,
    "multi_reasoning": MultiReasoning,
}
_LANGUAGES = ("en", "zh")
_ATC_NAMES = ("atc", "atc_zh")
_SHORT_ATC = 64  # The needles of the paper's second weighted score, for prompts up to 2k.
_ENL_SHARE = 0.5


def _parse(config: str) -> ParsedName | None:
    name = ConfigName.parse(config)
    task, language = task_and_language(config)
    size = name.length(1000)
    if size is None or language not in _LANGUAGES:
        return None
    if name.task in _ATC_NAMES and name.ending.isdigit():
        return AtcSettings, {"language": language, "n_needles": size}
    if task not in _TASKS:
        return None
    settings = ReasoningSettings if task == "multi_reasoning" else HaystackSettings
    return settings, {"language": language, "size": size}


def _plan(setup: Setup, settings: Any) -> Task:
    if isinstance(settings, AtcSettings):
        return Atc(setup, settings)
    task, _ = task_and_language(setup.recipe.config)
    return _TASKS[task](setup, settings)


def _listed_configs() -> list[str]:
    in_haystacks = [
        f"{task}_{language}_{size // 1000}k"
        for task in _TASKS
        for language in _LANGUAGES
        for size in SIZES
    ]
    return in_haystacks + [f"{name}_{count}" for name in _ATC_NAMES for count in ATC_COUNTS]


def _found_by_depth(rows: Sequence[ScoredRow]) -> list[ScoredRow]:
    """Multi-retrieval's rows, one for each needle. Its answers are in the needles' order."""
    return [
        msgspec.structs.replace(
            row,
            depth=round(needle.depth or 0.0, 1),
            score=contains_all(row.prediction, gold, ignore_case=False),
        )
        for row in rows
        for needle, gold in zip(row.needles, row.answers, strict=True)
    ]


def _needle_count(row: ScoredRow) -> int:
    return row.columns(NeedleColumns).n_needles


def _add_atc(summary: Summary, language: str, rows: Sequence[ScoredRow]) -> None:
    """The paper's weighted scores and ENL-50, and the plain mean of the needle counts."""
    summary.figures.append(replace(PAPER.figure(rows), label=f"ATC weighted ({language})"))
    short = [row for row in rows if _needle_count(row) <= _SHORT_ATC]
    if 0 < len(short) < len(rows):
        label = f"ATC weighted, to {_SHORT_ATC} ({language})"
        summary.figures.append(replace(PAPER.figure(short), label=label))
    points = points_by(rows, _needle_count)
    summary.figures.append(mean_of(f"ATC ({language})", points))
    summary.curves.append(Curve(f"ATC ({language}) by needle count", points))
    _add_enl(summary, f"ENL-50 ({language})", points)


def _add_enl(summary: Summary, label: str, points: Sequence[Figure]) -> None:
    """The paper takes the largest count that passes, even if a smaller one fails."""
    passing = [int(point.x or 0) for point in points if (point.score or 0) >= _ENL_SHARE]
    largest = max(passing, default=0)
    larger = [point for point in points if (point.x or 0) > largest]
    undecided = [point.label for point in larger if point.best >= _ENL_SHARE]
    if undecided:
        summary.notes.append(f"{label} is at least {largest}; {some(undecided)} not measured.")
    else:
        summary.counts[label] = largest


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    summary = Summary()
    by_task = grouped(rows, lambda row: row.task)
    for task in filter(by_task.__contains__, _TASKS):
        summary.figures.append(replace(PAPER.figure(by_task[task]), label=task))
        summary.curves.append(Curve(f"{task} by length", points_by_length(by_task[task], 1000)))
    if "multi_retrieval" in by_task:
        needles = _found_by_depth(by_task["multi_retrieval"])
        points = points_by(needles, lambda row: row.depth, "{:.0%}".format)
        summary.curves.append(Curve("multi_retrieval needles by depth", points, log_axis=False))
    for language, atc in grouped(by_task.get("atc", []), lambda row: row.language).items():
        _add_atc(summary, language, atc)
    return summary


SUITE = Suite(
    name="needlebench_v2",
    title="NeedleBench V2",
    summary="facts and kinship chains in English and Chinese haystacks, and ATC",
    configs=_listed_configs(),
    config_forms="<task>_<en|zh>_<size>, atc_<n>, atc_zh_<n>; 1k is 1,000 tokens",
    parse=_parse,
    plan=_plan,
    solve=solve,
    check=check,
    shortcuts=SHORTCUTS,
    versions=VERSIONS,
    upstream_settings=["length_buffer", "endpoints"],
    summarize=_summarize,
    paper=PAPER,
    tasks={
        "single": "one invented fact, hidden at a depth",
        "multi_retrieval": "eleven invented facts, one at each depth",
        "multi_reasoning": "the eldest ancestor, from a kinship chain spread through the text",
        "atc": "an ancestor, a descendant or a distance, from shuffled kinship facts alone",
    },
    probing=Probing(shortest="4k", settings=lambda length: {"lengths": [length]}),
    sources={
        "haystack": HAYSTACK_HELP,
        "needles": "JSONL with language, needle, retrieval_question, arg1 and arg2",
        "names": 'JSON: {"English": "Ann Lee,Bo Ray", "Chinese": "..."}',
        "wording": "TOML, or the folder of upstream's Python files",
    },
    citation="Li et al., NeedleBench, arXiv:2407.11963",
    differences=[
        "Needles sit at sentence ends, not at token offsets.",
        "Without upstream's wording, the prompt is counted and `max_new_tokens` is held back, in "
        "place of a fixed buffer.",
        "A row reads the haystack in order from a drawn sentence; upstream shuffles its lines.",
        "A haystack that runs out is reused, so no row is short.",
        "Every draw is seeded anew for each sample, multi-retrieval's facts included.",
        "Deep multi-reasoning needles are spaced closer instead of piling up at the end.",
        "With built-in names, a chain comes among three unrelated ones of its length.",
        "No name from the prompt's worked examples is in a chain.",
    ],
    tokenizer="cl100k_base",
    wording=WORDING_FILE,
    length_bases=[CONTEXT_AND_BUFFER],
)
