"""What a build checks of its rows, before it writes them and after."""

import logging
import os
from collections.abc import Sequence

from longneedle.building.planning import Plan
from longneedle.core.errors import some
from longneedle.core.rows import Row
from longneedle.store.reading import StoredDataset
from longneedle.text.budget import TooShort

log = logging.getLogger("longneedle")

_MOST_MISS_OF_A_DEPTH = 0.02


def check_every_row_fits(plan: Plan) -> None:
    """Where needles and question take half of a row, another row's may not fit at all.

    The rows of the shortest length are then made once, so that the build fails before it writes.
    """
    rows = plan.rows
    split = next(iter(rows.splits))
    first = Row.from_record(plan.record(0, images=False))
    if not rows.cells or not first.target_tokens or _is_mostly_haystack(first):
        return
    lengths = [getattr(cell, "length", 0) for cell in rows.cells]
    try:
        for index in range(rows.splits[split]):
            if lengths[index % len(lengths)] == lengths[0]:
                rows.task.draft(split, index)
    except TooShort as error:
        raise TooShort(f"{plan.name}: {error}") from None


def _is_mostly_haystack(row: Row) -> bool:
    characters = sum(len(message["content"]) for message in row.messages)
    context = characters
    if row.context_span:
        context = row.context_span.end - row.context_span.start
    haystack = context - sum(len(needle.text) for needle in row.needles)
    return haystack > characters / 2


def warn_of_missed_depths(out: str | os.PathLike[str], configs: Sequence[str]) -> None:
    stored = StoredDataset(out)
    missed = []
    for config in configs:
        miss = _worst_miss(stored, config)
        if miss > _MOST_MISS_OF_A_DEPTH:
            missed.append(f"{config} (by up to {100 * miss:.1f})")
    if missed:
        log.warning(
            "Some needles are over 2 points from the depth asked, for want of a nearer sentence "
            f"end: {some(missed)}. The column `needles` has their true depths."
        )


def _worst_miss(stored: StoredDataset, config: str) -> float:
    """The furthest that a row's nearest target lies from the row's depth."""
    unneeded = stored.manifest.configs[config].columns.keys() - {"depth", "needles"}
    worst = 0.0
    for record in stored.records(config, without=unneeded):
        if record["depth"] is None:
            break
        depths = [needle["depth"] for needle in record["needles"] if needle["role"] == "target"]
        misses = [abs(depth - record["depth"]) for depth in depths if depth is not None]
        worst = max(worst, min(misses, default=0))
    return worst
