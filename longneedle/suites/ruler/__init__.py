"""RULER: thirteen synthetic tasks, at any length."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from longneedle.authoring import (
    CONTAINS_ALL,
    CONTAINS_ANY,
    Clues,
    ConfigName,
    Probing,
    Recipe,
    Row,
    ScoredRow,
    Settings,
    Setup,
    Suite,
    Summary,
    Task,
    mean_of,
    mismatches,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.figures import length_curve
from longneedle.authoring.tools.haystacks import HAYSTACK_HELP
from longneedle.authoring.tools.solving import pattern, scored_by
from longneedle.suites.ruler import counting, key_values, niah, qa, tracking
from longneedle.suites.ruler.paper import PAPER, PUBLISHED_LENGTHS, TASKS
from longneedle.suites.ruler.sources import WORDING_FILE
from longneedle.suites.ruler.task import RulerSettings, RulerTask
from longneedle.suites.ruler.versions import VERSIONS

_LENGTHS = (*PUBLISHED_LENGTHS, "256k", "512k", "1m")
_MULTIKEY = ("niah_multikey_1", "niah_multikey_2", "niah_multikey_3")
_IN_ONE_TEXT = {*key_values.PRESETS, "vt"} - {"niah_multikey_2", "niah_multikey_3"}
_THRESHOLD = 0.856  # Llama 2 7B's score at 4k, upstream's bar for an effective length.


class _Kind(NamedTuple):
    settings: type[Settings]
    make: Callable[[Setup, Any, str], RulerTask]
    solve: Callable[[Row, Clues], list[str] | None]


_TASKS = {
    **dict.fromkeys(key_values.PRESETS, _Kind(niah.NiahSettings, niah.Niah, key_values.solve)),
    **dict.fromkeys(_MULTIKEY, _Kind(niah.MultikeySettings, niah.Niah, key_values.solve)),
    "vt": _Kind(tracking.TrackingSettings, tracking.Tracking, tracking.solve),
    "cwe": _Kind(counting.CommonWordsSettings, counting.CommonWords, counting.solve),
    "fwe": _Kind(counting.FrequentWordsSettings, counting.FrequentWords, counting.solve),
    **dict.fromkeys(("qa_1", "qa_2"), _Kind(RulerSettings, qa.QuestionAnswering, qa.solve)),
}


def _parse(config: str) -> ParsedName | None:
    name = ConfigName.parse(config)
    length = name.length(1024)
    if name.task in _TASKS and length:
        return _TASKS[name.task].settings, {"length": length}
    return None


def _plan(setup: Setup, settings: Any) -> Task:
    task = ConfigName.parse(setup.recipe.config).task
    made = _TASKS[task].make(setup, settings, task)
    prefixes = [text for key, text in made.wording.items() if key.startswith("answer_prefix")]
    made.clues = {**made.clues, "answer_prefixes": prefixes}
    return made


def _solve(row: Row, clues: Clues) -> list[str] | None:
    return _TASKS[row.task].solve(row, clues)


def _check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    name = ConfigName.parse(recipe.config)
    task = name.task
    length = recipe.settings.get("length") or name.length(1024)
    is_qa = task.startswith("qa")
    yield from mismatches(
        row,
        task=task,
        cell=f"len{length}",
        target_tokens=length,
        language=recipe.settings.get("language", "en"),
        **scored_by(CONTAINS_ANY if is_qa else CONTAINS_ALL),
    )
    prefixes = clues.get("answer_prefixes", ["{any}"])
    has_known_prefix = any(pattern(text, {}).fullmatch(row.answer_prefix) for text in prefixes)
    if row.answer_prefix and not has_known_prefix:
        yield "its answer_prefix is not the task's"
    has_one_needle = task.startswith(("niah", "qa")) and len(row.targets) == 1
    if (row.depth is not None) != has_one_needle:
        yield "a row has a depth exactly if it has one needle to find"
    if not is_qa and len(row.targets) != len(row.answers):
        yield "it does not have one target for each answer"


def _summarize(rows: Sequence[ScoredRow]) -> Summary:
    summary = Summary()
    points = PAPER.by_length(rows, 1024)
    rising = range(1, len(points) + 1)
    summary.figures += [
        mean_of("weighted mean (inc)", points, rising),
        mean_of("weighted mean (dec)", points, rising[::-1]),
    ]
    length_curve(summary, points, _THRESHOLD)
    if any(row.task in _IN_ONE_TEXT for row in rows):
        summary.notes.append(
            "The test rows all read their haystack from its start, as upstream's do, so the "
            "intervals hold for that text alone."
        )
    return summary


SUITE = Suite(
    name="ruler",
    title="RULER",
    summary="13 retrieval, tracking, counting and question tasks",
    configs=[f"{task}_{length}" for task in _TASKS for length in _LENGTHS],
    config_forms="<task>_<length>, at any length; 1k is 1,024 tokens",
    parse=_parse,
    plan=_plan,
    solve=_solve,
    check=_check,
    versions=VERSIONS,
    why_one_question=(
        "its context is made for one question. Only niah_multikey_1, 2 and 3 hold further needles "
        "that could be asked for"
    ),
    summarize=_summarize,
    paper=PAPER,
    tasks=TASKS,
    probing=Probing(_THRESHOLD, shortest="4k"),
    sources={
        "haystack": HAYSTACK_HELP,
        "words": "text files with one word a line",
        "squad": "SQuAD v2, as its JSON or the Hub's Parquet (qa_1)",
        "hotpotqa": "HotpotQA, as its JSON or the Hub's Parquet (qa_2)",
        "wording": "TOML, or the folder of upstream's Python files",
    },
    wording=WORDING_FILE,
    citation="Hsieh et al., RULER, arXiv:2404.06654",
    differences=[
        "Rows fill their length, to 16 tokens or one item; upstream's fall short in coarse steps.",
        "A needle's depth is a share of tokens, and it never follows a cut-off sentence.",
        "The official essays are the Hub's copy, since upstream scrapes its own.",
        "No filler needle has an asked key, and `fwe` has no tie for third place.",
        "Filler needles are drawn for each row from a seeded pool.",
        "Worked examples are drawn for each row, and `vt`'s always has 15 lines of noise.",
        "Words with a space or punctuation are not used, and `cwe` adds pairs when words run out.",
        "`qa_2` drops a question's distractor paragraphs where they do not fit.",
    ],
    kilo=1024,
)
