"""What a NeedleBench row's other columns must be."""

from collections.abc import Iterator

from longneedle.authoring import (
    BOXED_MATCH,
    CONTAINS_ALL,
    Clues,
    Recipe,
    Row,
    mismatches,
    read_prompt,
    scored_by,
)
from longneedle.suites.needlebench.atc import AtcColumns
from longneedle.suites.needlebench.haystack_tasks import HaystackCell


def check(row: Row, recipe: Recipe, clues: Clues) -> Iterator[str]:
    language = recipe.settings.get("language", "zh" if "_zh_" in recipe.config else "en")
    yield from mismatches(row, language=language, answer_prefix="")
    targets = len(row.targets)
    if recipe.config.startswith("atc"):
        columns = row.columns(AtcColumns)
        facts = recipe.settings.get("n_needles", int(recipe.config.rpartition("_")[2]))
        asked = read_prompt(row, clues["prompts"])[0]
        yield from mismatches(
            row, task="atc", cell=asked, n_needles=facts, **scored_by(BOXED_MATCH)
        )
        yield from mismatches(row, question_type=asked)
        if columns.hops != targets:
            yield f"its hops is {columns.hops}, and it has {targets} targets"
        return
    task = recipe.config.rsplit("_", 2)[0]
    chained = task == "multi_reasoning"
    percent = None if row.depth is None else round(100 * row.depth, 8)
    cell = HaystackCell(row.target_tokens or 0, percent, targets if chained else None)
    metric = scored_by(BOXED_MATCH) if chained else scored_by(CONTAINS_ALL, {"ignore_case": False})
    yield from mismatches(row, task=task, cell=cell.label, n_needles=targets, **metric)
    if task == "multi_retrieval" and (row.n_tokens or 0) > 3000:
        asked_depths = sorted(set(recipe.settings.get("depths") or range(0, 101, 10)))
        for needle, asked_percent in zip(row.needles, asked_depths, strict=True):
            if abs((needle.depth or 0) - asked_percent / 100) > 0.02 + 1500 / (row.n_tokens or 1):
                yield f"a needle is at depth {needle.depth}, not near {asked_percent:g}%"
