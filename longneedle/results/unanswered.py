"""What a result says of the rows that have no answer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from longneedle.core.errors import some
from longneedle.core.lengths import length_label
from longneedle.core.rows import ScoredRow, Status
from longneedle.scoring.aggregate import grouped, measured_rows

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

    statuses = Counter(row.status for row in rows)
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
    only_reasoning = sum("only_reasoning" in row.flags for row in rows)
    if only_reasoning:
        yield f"{share(only_reasoning)} have reasoning and no answer. Raise `max_new_tokens=`."
    cut_off = sum(row.status == "cut_off" and row.answered for row in rows)
    if cut_off:
        yield f"{share(cut_off)} were cut off at the reply budget, and are scored as they stand."
    unanswered = sum(not row.answered for row in rows)
    if unanswered:
        yield (
            f"So {share(unanswered)} are not measured. The plain means keep them, at 0 where "
            "there is no answer; curves and effective lengths leave them out."
        )
    failures = [row.detail for row in rows if row.status == "failed" and row.detail]
    if failures:
        yield f"The first failure: {failures[0]!r}"
    if timed_out:
        yield "A gateway may be cutting long, silent requests. Try `stream=True`."


def places_not_measured(rows: Sequence[ScoredRow], all_lengths: set[int], kilo: int) -> list[str]:
    """Each length or config with too few answers, and its cause, such as "8k (too long)".

    `all_lengths` are those that any model was run at.
    """
    measured = {(row.config, row.target_tokens) for row in measured_rows(rows)}
    places = []
    for length, at_length in grouped(rows, lambda row: row.target_tokens or 0).items():
        lost = [row for row in at_length if (row.config, row.target_tokens) not in measured]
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
    for flag in ("only_reasoning", "prompt_truncated"):
        if flag in row.flags:
            return flag
    return row.status
