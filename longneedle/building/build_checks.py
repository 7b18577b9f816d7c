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

_MOST_MISS = 0.02


def check_every_row_fits(plan: Plan) -> None:
    """Where needles and question take half of a row, another row's may not fit at all."""
    rows, split = plan.rows, next(iter(plan.rows.splits))
    first = Row.from_record(next(rows.records_without_images(split, 0, 1)))
    whole = sum(len(message["content"]) for message in first.messages)
    context = len(first.split_context()[1]) if first.context_span else whole
    filler = context - sum(len(needle.text) for needle in first.needles)
    cells = getattr(rows.task, "cells", ())
    if not cells or not first.target_tokens or filler > whole / 2:
        return
    lengths = [getattr(cell, "length", 0) for cell in cells]
    try:
        for index in range(rows.splits[split]):
            if lengths[index % len(cells)] == lengths[0]:
                rows.task.draft(split, index)
    except TooShort as error:
        raise TooShort(f"{plan.name}: {error}") from None


def warn_of_missed_depths(out: str | os.PathLike[str], configs: Sequence[str]) -> None:
    stored = StoredDataset(out)
    worst: dict[str, float] = {}
    for config in configs:
        others = stored.manifest.configs[config].columns.keys() - {"depth", "needles"}
        for row in stored.records(config, others):
            if row["depth"] is None:
                break
            depths = [n["depth"] for n in row["needles"] if n["role"] == "target"]
            miss = min((abs(d - row["depth"]) for d in depths if d is not None), default=0)
            if miss > max(worst.get(config, 0), _MOST_MISS):
                worst[config] = miss
    if worst:
        misses = some([f"{config} (by up to {100 * miss:.1f})" for config, miss in worst.items()])
        log.warning(
            f"Some needles are over 2 points from the depth asked, for want of a nearer sentence "
            f"end: {misses}. The column `needles` has their true depths."
        )
