"""What a NoLiMa row must hold."""

from collections.abc import Iterator

from longneedle.authoring import (
    CONTAINS_ANY,
    Clues,
    ConfigName,
    Recipe,
    Row,
    Unsolvable,
    mismatches,
)
from longneedle.authoring.tools.metrics import CONTAINS_ANY_CASED
from longneedle.authoring.tools.solving import metric_named, scored_by
from longneedle.suites.nolima.task import METRIC_OPTIONS, REPLY_ROOM, NolimaColumns


def solve(row: Row, clues: Clues) -> None:
    """Only a reader can make the link, so this checks that the needle alone names the answer."""
    _, context, _ = row.split_context()
    if row.depth is None:  # The needle set gave the whole context.
        if not context.strip():
            raise Unsolvable("the context is empty")
        return
    if len(row.targets) != 1 or context.count(row.targets[0].text) != 1:
        raise Unsolvable("the needle is not in the context exactly once")
    if row.columns(NolimaColumns).label in clues["questions_with_given_answers"]:
        return
    for name in row.answers:
        in_needle = row.targets[0].text.count(name)
        if not in_needle or in_needle != context.count(name):
            raise Unsolvable(f"{name} is not named in the needle and nowhere else")


def check_question(row: Row, place: str) -> Iterator[str]:
    """`place` is the row's cell, less any other suite's additions."""
    columns = row.columns(NolimaColumns)
    before, _, after = row.split_context()
    question = columns.question.strip()
    if not question or question not in before + after:
        yield "the question is not in the prompt"
    cell = columns.label
    if row.depth is not None:
        cell += f"-haystack{columns.haystack_id}-depth{100 * row.depth:.10g}"
    if place.removeprefix("train/") != cell:
        yield f"its id does not name {cell}"


def check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    name = ConfigName.parse(recipe.config)
    yield from check_question(row, row.cell)
    yield from mismatches(
        row,
        task=name.task,
        language=recipe.settings.get("language", "en"),
        answer_prefix="",
        max_new_tokens=recipe.settings.get("max_new_tokens") or REPLY_ROOM,
        **scored_by(metric_named(row, CONTAINS_ANY_CASED, CONTAINS_ANY), METRIC_OPTIONS),
    )
    if row.depth is not None:
        length = recipe.settings.get("length") or name.length(1000)
        yield from mismatches(row, target_tokens=length)
