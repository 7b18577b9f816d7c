"""For a suite's own checks of a stored row, and for a reply's room."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from longneedle.core.rows import Row
from longneedle.scoring.metric import Metric
from longneedle.text.tokenizer import Tokenizer

_MOST_TOKENS_A_BYTE = 4
_TOKENS_FOR_AN_OPENING = 16  # A model may say a few words before its answer.


def mismatches(row: Row, **wanted: object) -> Iterator[str]:
    """Yield a problem for each of a row's columns, or its `cell`, that lacks its wanted value."""
    for name, value in wanted.items():
        found = row.value(name)
        if name == "cell":
            found = found.removeprefix("train/")
        if found != value:
            yield f"its {name} is {str(found)[:60]!r}, and should be {str(value)[:60]!r}"


def scored_by(metric: Metric, options: Mapping[str, Any] | None = None) -> dict[str, str]:
    """Give the two columns that name a metric and its options, as `mismatches` takes them."""
    return {"metric": metric.name, "metric_kwargs": json.dumps(options or {})}


def metric_named(row: Row, metric: Metric, *of_earlier_versions: Metric) -> Metric:
    """Give the metric that a stored row should name: today's, unless it has an earlier one."""
    return next((earlier for earlier in of_earlier_versions if earlier.name == row.metric), metric)


def room_for_gold(room: int, tokenizer: Tokenizer, metric: Metric, answers: list[str]) -> int:
    """Give a row's `max_new_tokens`: `room`, or more where the right reply would not fit in it."""
    gold = metric.gold_reply(answers)
    if _MOST_TOKENS_A_BYTE * len(gold.encode()) <= room:  # A reply this short need not be counted.
        return room
    tokens = tokenizer.count(gold)
    if tokens < room:
        return room
    return tokens + tokens // 2 + _TOKENS_FOR_AN_OPENING
