"""BABILong: a short story's facts among a book's sentences, and one question."""

import hashlib
from collections.abc import Iterator, Sequence

from longneedle.authoring import (
    BriefRow,
    Clues,
    ConfigName,
    Curve,
    Probing,
    Recipe,
    Row,
    ScoredRow,
    Setup,
    Suite,
    Summary,
    Task,
    Unsolvable,
    means_by,
    mismatches,
    points_by_length,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.haystacks import HAYSTACK_HELP
from longneedle.authoring.tools.metrics import BABILONG_MATCH
from longneedle.authoring.tools.solving import scored_by
from longneedle.suites.babilong.official import OfficialStories
from longneedle.suites.babilong.paper import PAPER, QUOTED_TASKS
from longneedle.suites.babilong.shortcuts import SHORTCUTS
from longneedle.suites.babilong.solver import answer
from longneedle.suites.babilong.tasks import Stories, StoryColumns, StorySettings
from longneedle.suites.babilong.versions import VERSIONS
from longneedle.suites.babilong.wording import TASKS, WORDING_FILE

_LENGTHS = ("1k", "2k", "4k", "8k", "16k", "32k", "64k", "128k", "256k", "512k", "1m")
_ASKS = {
    "qa1": "where a person is",
    "qa2": "where an object is",
    "qa3": "where an object was before a room",
    "qa4": "which room lies in a direction from another",
    "qa5": "who gave what to whom",
    "qa6": "whether a person is in a room",
    "qa7": "how many objects a person carries",
    "qa8": "which objects a person carries",
    "qa9": "whether a person is in a room, with negations",
    "qa10": "whether a person is in a room, with facts that say either",
}


def _parse(config: str) -> ParsedName | None:
    name = ConfigName.parse(config)
    if name.task not in TASKS:
        return None
    if name.ending == "0k":
        return StorySettings, {}
    length = name.length(1000)
    if length is None:
        return None
    return StorySettings, {"length": length}


def _plan(setup: Setup, settings: StorySettings) -> Task:
    task = ConfigName.parse(setup.recipe.config).task
    if setup.sources.has_file("rows"):
        return OfficialStories(setup, settings, task)
    return Stories(setup, settings, task)


def _solve(row: Row, clues: Clues) -> list[str]:
    before, context, after = row.split_context()
    question = row.columns(StoryColumns).question
    if not question.strip() or question not in before + after:
        raise Unsolvable("the question is not in the prompt")
    found = answer(context, question)
    # The objects of qa8 may come in any order.
    if set(found.split(",")) == set(row.answers[0].split(",")):
        return row.answers
    return [found]


def _check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    task = ConfigName.parse(recipe.config).task
    question = row.columns(StoryColumns).question
    scoring = scored_by(BABILONG_MATCH, {"task": task, "question": question})
    yield from mismatches(row, task=task, **scoring)


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    summary = Summary(means_by(rows, lambda row: row.task))
    curves = {
        "headline by length": PAPER.by_length(rows, 1000),
        "all rows by length": points_by_length(rows, 1000),
    }
    summary.curves += [Curve(title, points) for title, points in curves.items() if points]
    return summary


def _cluster(row: BriefRow) -> str:
    facts = [needle.text for needle in row.needles]
    story = " ".join([row.columns(StoryColumns).question, *facts])
    return hashlib.sha256(story.encode()).hexdigest()[:16]


SUITE = Suite(
    name="babilong",
    title="BABILong",
    summary="ten kinds of question about a story scattered through a book",
    configs=[f"{task}_{length}" for task in TASKS for length in _LENGTHS],
    config_forms="qa<1 to 10>_<length>, at any length; 1k is 1,000 tokens, and 0k the facts alone",
    parse=_parse,
    plan=_plan,
    solve=_solve,
    check=_check,
    shortcuts=SHORTCUTS,
    summarize=_summarize,
    paper=PAPER,
    tasks=_ASKS,
    versions=VERSIONS,
    upstream_settings=["row_set"],
    wording=WORDING_FILE,
    probing=Probing(tasks=QUOTED_TASKS),
    cluster=_cluster,
    distractor_values=lambda row: [],  # The metric already fails a reply with a second label.
    sources={
        "haystack": HAYSTACK_HELP,
        "rows": "upstream's file for one task and length, or its folder; for 0k, bAbI's files too",
        "wording": "TOML, or upstream's prompts.py",
    },
    citation="Kuratov et al., BABILong, arXiv:2406.10149",
    differences=[
        "Official rows are unchanged. The built-in wording is ours, and asks for the bare answer.",
        "Generated stories have one answer, which hangs on the order of their facts, and spread "
        "their answers evenly.",
        "Generated qa7 never has the answer `none`, which upstream's rule cannot score as right.",
        "A generated row's length counts the whole prompt and the room for the reply.",
    ],
)
