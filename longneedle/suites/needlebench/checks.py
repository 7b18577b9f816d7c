"""What a NeedleBench row's other columns must be."""

from collections.abc import Iterator

from longneedle.authoring import CONTAINS_ALL, Clues, ConfigName, Recipe, Row, mismatches
from longneedle.authoring.tools.metrics import BOXED_MATCH, CONTAINS_ALL_CASED
from longneedle.authoring.tools.solving import metric_named, read_prompt, scored_by
from longneedle.suites.needlebench.atc import AtcColumns
from longneedle.suites.needlebench.haystack_tasks import PERCENTS, HaystackCell
from longneedle.suites.needlebench.names import task_and_language

# A needle moves to a sentence's end, and the prompt's own text shifts its depth. Both matter less
# as a row grows, so depths are checked only in long rows, and with room for both.
_SHORTEST_ROW_FOR_DEPTHS = 3000
_DEPTH_TOLERANCE = 0.02
_DEPTH_TOLERANCE_TOKENS = 1500


def check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    task, spelled_language = task_and_language(recipe.config)
    language = recipe.settings.get("language", spelled_language)
    yield from mismatches(row, language=language, answer_prefix="", task=task)
    if task == "atc":
        yield from _check_atc(row, recipe, clues)
    else:
        yield from _check_in_haystack(row, task)
    if task == "multi_retrieval":
        yield from _check_depths(row, recipe)


def _check_atc(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    hops = row.columns(AtcColumns).hops
    n_needles = recipe.settings.get("n_needles", int(ConfigName.parse(recipe.config).ending))
    asked, _ = read_prompt(row, clues["prompts"])
    yield from mismatches(
        row, cell=asked, n_needles=n_needles, **scored_by(BOXED_MATCH), question_type=asked
    )
    if hops != len(row.targets):
        yield f"its hops is {hops}, and it has {len(row.targets)} targets"


def _check_in_haystack(row: Row, task: str) -> Iterator[str]:
    percent = None if row.depth is None else round(100 * row.depth, 8)
    cell = HaystackCell(row.target_tokens or 0, percent)
    scoring = scored_by(metric_named(row, CONTAINS_ALL_CASED, CONTAINS_ALL), {"ignore_case": False})
    if task == "multi_reasoning":
        cell = cell._replace(n_needles=len(row.targets))
        scoring = scored_by(BOXED_MATCH)
    yield from mismatches(row, cell=cell.label, n_needles=len(row.targets), **scoring)


def _check_depths(row: Row, recipe: Recipe) -> Iterator[str]:
    if row.n_tokens is None or row.n_tokens <= _SHORTEST_ROW_FOR_DEPTHS:
        return
    tolerance = _DEPTH_TOLERANCE + _DEPTH_TOLERANCE_TOKENS / row.n_tokens
    percents = sorted(set(recipe.settings.get("depths") or PERCENTS))
    for needle, percent in zip(row.needles, percents, strict=True):
        if abs((needle.depth or 0) - percent / 100) > tolerance:
            yield f"a needle is at depth {needle.depth}, not near {percent:g}%"
