"""Choosing some of a config's rows."""

from collections import Counter
from collections.abc import Sequence

from longneedle.core.rows import RowT

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def spread_over_grid(rows: Sequence[RowT], limit: int | None) -> list[RowT]:
    """`limit` rows: one of every cell before any cell has two. A larger limit keeps them all."""
    cells: dict[object, int] = {}
    taken: Counter[int] = Counter()
    ranks = []
    for index, row in enumerate(rows):
        # Chats with no context span differ by their number of needles, which no cell names.
        key = (row.config, row.cell, row.target_tokens, len(row.needles) * (not row.context_span))
        cell = cells.setdefault(key, len(cells))
        # Steps of the golden ratio are spread evenly, and never fall in with a grid's period.
        ranks.append((taken[cell], cell * _GOLDEN_RATIO % 1, index))
        taken[cell] += 1
    return [rows[index] for index in sorted(index for *_, index in sorted(ranks)[:limit])]
