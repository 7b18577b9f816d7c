"""Prompts that a server cut short, in a run folder of format 1 or 2.

Those formats hold no evidence but the server's token counts, so this guesses from them as their
releases did. A run that goes on in such a folder asks the marked rows again, and checks them.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import msgspec

from longneedle.core.rows import BriefRow
from longneedle.models.base import Reply
from longneedle.render.drawn_rows import is_drawn

_MOST_TEMPLATE_TOKENS = 150  # A server's template adds at most about this many to its count.
_SMALLEST_WINDOW = 500  # A count below this is no model's window.
# A row is measured against rows that are under this share of its length.
_CLEARLY_SHORTER = 0.75
# A count under this share of the expected one has stopped growing.
_LEAST_GROWTH = 0.92
# Rows whose lengths differ by more than this share cannot have the same true count.
_CLEAR_SPREAD = 0.03
# This many rows of slightly different lengths do not share a count by chance.
_ROWS_BEYOND_CHANCE = 8
# A count is the server's window if it is a multiple of this, and far under our own count.
_WINDOW_STEP = 512
_FAR_UNDER = 0.7


class TokenCount(NamedTuple):
    """One prompt's length, by the build and by the server."""

    ours: int
    servers: int
    row_id: str
    task: tuple[str, str, str]  # The suite, task and language, since tokenizers differ by text.


def with_cuts_marked(rows: Sequence[BriefRow], replies: Mapping[str, Reply]) -> dict[str, Reply]:
    counts = _token_counts((row, replies[row.id]) for row in rows if row.id in replies)
    truncated = _truncated_ids(counts)
    marked = dict(replies)
    for count in counts:
        is_a_window = count.servers % _WINDOW_STEP == 0 and count.servers < _FAR_UNDER * count.ours
        if count.row_id in truncated or is_a_window:
            detail = f"{count.servers:,} tokens were read of about {count.ours:,}"
            reply = replies[count.row_id]
            marked[reply.id] = msgspec.structs.replace(reply, prompt_cut=True, detail=detail)
    return marked


def _token_counts(pairs: Iterable[tuple[BriefRow, Reply]]) -> list[TokenCount]:
    """The counts of the text rows that both sides have counted."""
    counts = []
    for row, reply in pairs:
        if reply.is_final and reply.prompt_tokens and row.n_tokens and not is_drawn(row):
            task = (row.suite, row.task, row.language)
            counts.append(TokenCount(row.n_tokens, reply.prompt_tokens, row.id, task))
    return counts


def _truncated_ids(counts: Iterable[TokenCount]) -> set[str]:
    """The rows whose count on the server has stopped growing with ours."""
    by_task: dict[tuple[str, str, str], list[TokenCount]] = {}
    for count in sorted(counts):
        by_task.setdefault(count.task, []).append(count)
    truncated: set[str] = set()
    for shortest_first in by_task.values():
        truncated |= _falling_behind(shortest_first)
        truncated |= _on_a_plateau(shortest_first)
    return truncated


def _falling_behind(counts: Sequence[TokenCount]) -> set[str]:
    """Find rows below the ratio of the server's count to ours that shorter rows have."""
    truncated = set()
    ratio = 0.0
    next_shorter = 0
    for count in counts:
        while counts[next_shorter].ours < _CLEARLY_SHORTER * count.ours:
            shorter = counts[next_shorter]
            ratio = max(ratio, (shorter.servers - _MOST_TEMPLATE_TOKENS) / shorter.ours)
            next_shorter += 1
        if _SMALLEST_WINDOW <= count.servers < _LEAST_GROWTH * ratio * count.ours:
            truncated.add(count.row_id)
    return truncated


def _on_a_plateau(counts: Sequence[TokenCount]) -> set[str]:
    """Find the longest rows, if they differ in length and yet all have the highest count."""
    highest = max(count.servers for count in counts)
    plateau = list(takewhile(lambda count: count.servers == highest, reversed(counts)))
    if highest < _SMALLEST_WINDOW or not plateau:
        return set()
    shortest = plateau[-1].ours
    spread = plateau[0].ours - shortest
    if spread > _CLEAR_SPREAD * shortest:
        # The shortest rows on the plateau may have just fitted.
        longest_whole = min(highest, (1 + _CLEAR_SPREAD) * shortest)
        return {count.row_id for count in plateau if count.ours > longest_whole}
    if len(plateau) >= _ROWS_BEYOND_CHANCE and spread >= 2 and shortest > highest:
        return {count.row_id for count in plateau}
    return set()
