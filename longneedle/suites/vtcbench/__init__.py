"""VTCBench: retrieval, reasoning and memory, with the context as page images."""

from collections.abc import Sequence
from typing import Any

from longneedle.authoring import (
    ConfigName,
    Curve,
    ScoredRow,
    Settings,
    Setup,
    Suite,
    Summary,
    Task,
    mean,
    points_by_length,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.figures import grouped
from longneedle.authoring.tools.haystacks import HAYSTACK_HELP
from longneedle.suites.vtcbench.checks import check, solve
from longneedle.suites.vtcbench.paper import PAPER, subtask_table
from longneedle.suites.vtcbench.retrieval import VtcSettings
from longneedle.suites.vtcbench.tasks import VtcTask, cluster, distractor_values
from longneedle.suites.vtcbench.versions import VERSIONS
from longneedle.suites.vtcbench.wording import WORDING_FILE

LENGTHS = (1_000, 2_000, 4_000, 8_000, 16_000, 32_000)
_TASKS = ("retrieval", "retrieval_completion", "reasoning")


def _parse(config: str) -> ParsedName | None:
    if config == "memory":
        return Settings, {}
    name = ConfigName.parse(config)
    length = name.length(1000)
    if name.task in _TASKS and length:
        return VtcSettings, {"length": length}
    return None


def _plan(setup: Setup, settings: Any) -> Task:
    task = ConfigName.parse(setup.recipe.config).task or "memory"
    return VtcTask(setup, settings, task)


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    by_task = grouped(rows, lambda row: row.task)
    summary = Summary([mean(task, group) for task, group in by_task.items()])
    for task, group in by_task.items():
        points = points_by_length(group, 1000)
        if points:
            summary.curves.append(Curve(f"{task} by length", points))
        summary.tables |= subtask_table(task, group)
    return summary


SUITE = Suite(
    name="vtcbench",
    title="VTCBench",
    summary="retrieval, reasoning and memory over pages of text, for vision models",
    configs=[*(f"{task}_{length // 1000}k" for task in _TASKS for length in LENGTHS), "memory"],
    config_forms="<task>_<length>, at any length, and memory; 1k is 1,000 tokens of haystack",
    parse=_parse,
    plan=_plan,
    solve=solve,
    check=check,
    versions=VERSIONS,
    upstream_settings=["compression_ratio"],
    cluster=cluster,
    distractor_values=distractor_values,
    summarize=_summarize,
    paper=PAPER,
    tasks={
        "retrieval": "the values of one or more keys, hidden in essays",
        "retrieval_completion": "the same values, as the end of a sentence",
        "reasoning": "the character whom a fact links to the question",
        "memory": "a short answer about a long conversation",
    },
    sources={
        "essays": "retrieval's haystack",
        "books": "reasoning's haystack",
        "haystack": f"stands in for both: {HAYSTACK_HELP}",
        "needles": "reasoning's needle-set JSON file",
        "conversations": "memory's locomo10.json",
        "words": "retrieval's words, as in RULER",
        "needle_wording": "retrieval's needles and questions: RULER's wording",
        "wording": "TOML, or upstream's config/data folder",
    },
    wording=WORDING_FILE,
    citation="VTCBench, arXiv:2512.15649, which builds on RULER (arXiv:2404.06654), NoLiMa "
    "(arXiv:2502.05167) and LoCoMo (arXiv:2402.17753)",
    differences=[
        "Pages are drawn without a browser, with no kerning and with one-colour emoji.",
        "Retrieval items are drawn anew. Only the first needle is at the asked depth.",
        "Needles sit at sentence ends, and the haystack is cut at a word.",
        "Rows have no system prompt, and each task has its own instruction.",
        "At a fixed ratio the last page may be cut short, so that short rows meet the ratio too.",
    ],
    drawn=True,
)
