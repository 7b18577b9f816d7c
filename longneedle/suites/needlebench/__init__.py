"""NeedleBench V2: retrieval and reasoning over a haystack, and the Ancestral Trace Challenge."""

import re
from collections.abc import Sequence
from typing import Any

from longneedle.rows import Row
from longneedle.scoring import contains_all
from longneedle.scoring.aggregate import Curve, Summary, grouped, mean_of, means_by, points_by
from longneedle.suites.base import Suite, Task
from longneedle.suites.context import Context
from longneedle.suites.haystacks import HAYSTACK_HELP
from longneedle.suites.needlebench.atc import Atc, AtcSettings
from longneedle.suites.needlebench.haystack_tasks import (
    SIZES,
    GridSettings,
    MultiReasoning,
    MultiRetrieval,
    ReasoningSettings,
    Single,
    spent_with_buffer,
)
from longneedle.suites.needlebench.solver import solve
from longneedle.suites.settings import LENGTH, Settings, length_label, parse_length

_TASKS: dict[str, Any] = {
    "single": Single,
    "multi_retrieval": MultiRetrieval,
    "multi_reasoning": MultiReasoning,
}
_LANGUAGES = ("en", "zh")


def _parse(config: str) -> tuple[type[Settings], dict[str, Any]] | None:
    if atc := re.fullmatch("atc_(?:(zh)_)?([1-9][0-9]{0,11})", config):
        return AtcSettings, {"language": atc[1] or "en", "n_needles": int(atc[2])}
    if grid := re.fullmatch(f"({'|'.join(_TASKS)})_(en|zh)_({LENGTH})", config):
        kind = ReasoningSettings if grid[1] == "multi_reasoning" else GridSettings
        return kind, {"language": grid[2], "size": parse_length(grid[3], 1000)}
    return None


def _plan(context: Context, settings: Any) -> Task:
    if isinstance(settings, AtcSettings):
        return Atc(context, settings)
    return _TASKS[context.recipe.config.rsplit("_", 2)[0]](context, settings)


def _found_by_depth(rows: Sequence[Row]) -> list[Row]:
    """Multi-retrieval's rows, one for each needle. Its answers are in the needles' order."""
    return [
        {"depth": round(needle["depth"], 1), "score": contains_all(reply, gold, ignore_case=False)}
        for row in rows
        for reply in [row["prediction"]]
        for needle, gold in zip(row["needles"], row["answers"], strict=True)
    ]


def _summarize(rows: Sequence[Row]) -> Summary:
    summary = Summary()
    by_task = grouped(rows, "task")
    tasks = [task for task in _TASKS if task in by_task]
    if tasks:
        means = [mean_of(task, means_by(by_task[task], "language")) for task in tasks]
        summary.figures += [mean_of("overall", means), *means]
        summary.note_missing(
            "the overall score",
            [f"{task}_{language}" for task in _TASKS for language in _LANGUAGES],
            {f"{row['task']}_{row['language']}" for row in rows},
        )
    for task in tasks:
        points = points_by(by_task[task], "target_tokens", lambda n: length_label(n, 1000))
        summary.curves.append(Curve(f"{task} by length", points))
    if "multi_retrieval" in by_task:
        points = points_by(_found_by_depth(by_task["multi_retrieval"]), "depth", "{:.0%}".format)
        summary.curves.append(Curve("multi_retrieval needles by depth", points, log_axis=False))
    for language, atc in grouped(by_task.get("atc", []), "language").items():
        points = points_by(atc, "n_needles")
        summary.figures.append(mean_of(f"ATC ({language})", points))
        summary.curves.append(Curve(f"ATC ({language}) by needle count", points))
    return summary


SUITE = Suite(
    name="needlebench_v2",
    title="NeedleBench V2",
    summary="facts and kinship chains in English and Chinese haystacks, and ATC",
    version=1,
    configs=[
        *(f"{t}_{lang}_{size // 1000}k" for t in _TASKS for lang in _LANGUAGES for size in SIZES),
        *(f"{name}_{2**power}" for name in ("atc", "atc_zh") for power in range(1, 10)),
    ],
    config_forms="<task>_<en|zh>_<size>, atc_<n>, atc_zh_<n>; 1k is 1,000 tokens",
    parse=_parse,
    plan=_plan,
    solve=solve,
    summarize=_summarize,
    sources={
        "haystack": HAYSTACK_HELP,
        "needles": "JSONL with language, needle, retrieval_question, arg1 and arg2",
        "names": 'JSON: {"English": "Ann Lee,Bo Ray", "Chinese": "..."}',
        "wording": "TOML, or the folder of upstream's Python files",
    },
    citation="Li et al., NeedleBench, arXiv:2407.11963",
    differences=[
        "Needles sit at sentence ends, not at token offsets.",
        "The prompt is counted and `max_new_tokens` is held back, in place of a fixed buffer.",
        "A row reads the haystack in order from a drawn sentence; upstream shuffles its lines.",
        "A haystack that runs out is reused, so no row is short.",
        "Every draw is seeded anew for each sample, multi-retrieval's facts included.",
        "Deep multi-reasoning needles are spaced closer instead of piling up at the end.",
        "No name from the prompt's worked examples is in a chain.",
    ],
    tokenizer="cl100k_base",
    wording_file="needlebench_wording.toml",
    spent={"context_and_buffer": spent_with_buffer},
)
