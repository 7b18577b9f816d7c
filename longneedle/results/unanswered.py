"""What a result says of the rows that have no answer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from longneedle.core.errors import some
from longneedle.core.lengths import length_label
from longneedle.core.rows import ScoredRow, Status
from longneedle.scoring.aggregate import enough_answered, grouped

_NOTE_FOR_STATUS: dict[Status, str] = {
    "missing": "have no prediction",
    "too_long": "were refused by the server as too long, or not sent",
    "failed": "failed, and running again retries them",
    "filtered": "were blocked by a content filter",
}


def unanswered_notes(rows: Sequence[ScoredRow], timed_out: bool) -> Iterator[str]:
    """Sentences that count the rows by what became of them."""

    def share(count: int) -> str:
        return f"{count:,} of {len(rows):,} rows"

    ended_by_window = [row for row in rows if "reply_cut_by_window" in row.flags]
    statuses = Counter(row.status for row in rows)
    statuses["too_long"] -= len(ended_by_window)
    for status, note in _NOTE_FOR_STATUS.items():
        if statuses[status]:
            yield f"{share(statuses[status])} {note}."
    truncated = [row for row in rows if "prompt_truncated" in row.flags]
    if truncated:
        yield (
            f"In {share(len(truncated))} the server truncated the prompt ({truncated[0].detail}). "
            "Raise its context size, and run again. If it shortens prompts by design, as a "
            "retrieval system does, add `trust_prompts=True`."
        )
    if ended_by_window:
        yield (
            f"In {share(len(ended_by_window))} {ended_by_window[0].detail}, before its budget was "
            "used. Raise the server's context size, or its limit on a reply, and run again."
        )
    only_reasoning = Counter(row.status for row in rows if "only_reasoning" in row.flags)
    if only_reasoning["cut_off"]:
        count = share(only_reasoning["cut_off"])
        yield f"{count} have reasoning and no answer. Raise `max_new_tokens=`."
    if only_reasoning["ok"]:
        yield f"{share(only_reasoning['ok'])} have reasoning and no answer."
    cut_off = sum(row.status == "cut_off" and row.answered for row in rows)
    if cut_off:
        yield f"{share(cut_off)} were cut off at the reply budget, and are scored as they stand."
    unanswered = sum(not row.answered for row in rows)
    if unanswered:
        yield (
            f"In all, {share(unanswered)} are unanswered. They count as 0, and a figure with over "
            "a tenth of them has no score."
        )
    failures = [row.detail for row in rows if row.status == "failed" and row.detail]
    if failures:
        yield f"The first failure: {failures[0]!r}"
    if timed_out:
        yield "A gateway may be cutting long, silent requests. Try `stream=True`."


def rows_by_place(rows: Sequence[ScoredRow]) -> dict[tuple[int, str], list[ScoredRow]]:
    """The rows of each length and config."""
    return grouped(rows, lambda row: (row.target_tokens or 0, row.config))


def has_a_score(rows: Sequence[ScoredRow]) -> bool:
    return enough_answered(sum(row.answered for row in rows), len(rows))


def places_without_a_score(
    rows: Sequence[ScoredRow], all_lengths: set[int], kilo: int
) -> list[str]:
    """Each length or config with too few answers, and its cause, such as "8k (too long)".

    `all_lengths` are those that any model was run at.
    """
    places = []
    for length, at_length in grouped(rows, lambda row: row.target_tokens or 0).items():
        by_config = rows_by_place(at_length).values()
        lost = [row for own in by_config if not has_a_score(own) for row in own]
        if not lost:
            continue
        if not length:
            place = some(sorted({row.config for row in lost}), 3)
        elif len(lost) < len(at_length):
            place = f"part of {length_label(length, kilo)}"
        else:
            place = length_label(length, kilo)
        places.append(f"{place} ({_commonest_cause(lost)})")
    not_run = sorted(all_lengths - {row.target_tokens for row in rows})
    if not_run:
        labels = [length_label(length, kilo) for length in not_run]
        places.append(f"{some(labels, 8)} (not run)")
    return places


def _commonest_cause(rows: Sequence[ScoredRow]) -> str:
    causes = Counter(_cause(row) for row in rows if not row.answered)
    [(cause, _)] = causes.most_common(1)
    return cause.replace("_", " ")


def _cause(row: ScoredRow) -> str:
    for flag in ("only_reasoning", "prompt_truncated", "reply_cut_by_window", "metric_failed"):
        if flag in row.flags:
            return flag
    return row.status
