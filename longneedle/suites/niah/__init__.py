"""A needle in a haystack: the user's own facts in their own documents, or a pass key."""

import re
from collections.abc import Iterator

from longneedle.authoring import (
    CONTAINS_ANY,
    Clues,
    ConfigName,
    GridSettings,
    Recipe,
    Row,
    Setup,
    Suite,
    Task,
    Unsolvable,
    mismatches,
)
from longneedle.authoring.tools.declaring import ParsedName
from longneedle.authoring.tools.haystacks import HAYSTACK_HELP
from longneedle.authoring.tools.metrics import CONTAINS_WORD
from longneedle.authoring.tools.solving import metric_named, pattern, scored_by
from longneedle.suites.niah.facts import BUILT_IN
from longneedle.suites.niah.shared_contexts import SharedFacts
from longneedle.suites.niah.tasks import (
    OPTIONS,
    WORDING_FILE,
    FactColumns,
    Facts,
    FactSettings,
    Passkey,
)
from longneedle.suites.niah.versions import VERSIONS

_LENGTHS = ("1k", "2k", "4k", "8k", "16k", "32k", "64k", "128k")
_SETTINGS = {"facts": FactSettings, "passkey": GridSettings}


def _parse(config: str) -> ParsedName | None:
    name = ConfigName.parse(config)
    length = name.length(1000)
    if name.task in _SETTINGS and length:
        return _SETTINGS[name.task], {"length": length}
    return None


def _plan(setup: Setup, settings: GridSettings) -> Task:
    if not isinstance(settings, FactSettings):
        return Passkey(setup, settings)
    if settings.questions > 1:
        return SharedFacts(setup, settings)
    return Facts(setup, settings)


def _solve(row: Row, clues: Clues) -> list[str] | None:
    _, context, after = row.split_context()
    if row.task == "passkey":
        told = pattern(clues["passkey"], {"key": "[0-9]+"})
        return [found["key"] for found in told.finditer(context)]
    if not clues["built_in"]:
        return None
    for question, fact in BUILT_IN.items():
        asked = pattern(question, {"name": r"[^\n?]+"}).search(after)
        if asked:
            told = pattern(fact, {"name": re.escape(asked["name"]), "value": "[0-9]+"})
            return [found["value"] for found in told.finditer(context)]
    raise Unsolvable("the prompt does not ask a built-in question")


def _check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    name = ConfigName.parse(recipe.config)
    yield from mismatches(
        row,
        task=name.task,
        target_tokens=recipe.settings.get("length") or name.length(1000),
        **scored_by(metric_named(row, CONTAINS_WORD, CONTAINS_ANY), OPTIONS),
    )
    before, _, after = row.split_context()
    if name.task == "facts" and row.columns(FactColumns).question not in before + after:
        yield "the prompt does not ask its question"


SUITE = Suite(
    name="niah",
    title="Needle in a haystack",
    summary="your own facts in your own documents, or a pass key",
    configs=[f"{task}_{length}" for task in _SETTINGS for length in _LENGTHS],
    config_forms="facts_<length> or passkey_<length>, at any length; 1k is 1,000 tokens",
    parse=_parse,
    plan=_plan,
    solve=_solve,
    check=_check,
    versions=VERSIONS,
    tasks={
        "facts": "the answer to a question about one fact, hidden in documents",
        "passkey": "a number, hidden among repeated lines",
    },
    sources={
        "haystack": HAYSTACK_HELP,
        "facts": "CSV or JSONL with the columns fact, question and answer",
        "wording": "TOML",
    },
    wording=WORDING_FILE,
    citation="After Kamradt's pressure test (2023), and Mohtashami and Jaggi, arXiv:2305.16300",
    differences=[
        "A reply is scored by whether it holds an accepted answer; no model judges it.",
        "The wording and the built-in facts are our own.",
    ],
)
