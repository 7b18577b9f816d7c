"""A model's replies: from JSONL, CSV, an OpenAI batch's output, or memory."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError, some
from longneedle.core.rows import Status
from longneedle.models.base import Reply
from longneedle.models.server_errors import classify
from longneedle.models.wire import Completion
from longneedle.scoring.inputs import as_prediction
from longneedle.sources.files import find_files, read_text
from longneedle.sources.records import RECORD_SUFFIXES, parse_json, read_records

Predictions = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]


def read_replies(predictions: Predictions) -> dict[str, Reply]:
    where = "The predictions"
    if isinstance(predictions, str | os.PathLike):
        where = os.fspath(predictions)
        files = {str(path): read_records(path) for path in find_files(where, RECORD_SUFFIXES)}
    elif isinstance(predictions, Mapping):
        files = {where: [{"id": key, "prediction": value} for key, value in predictions.items()]}
    else:
        frame = getattr(predictions, "to_dict", None) if hasattr(predictions, "iloc") else None
        files = {where: frame("records") if frame else list(predictions)}
    replies = [
        _reply(record, f"{name}, record {number},")
        for name, records in files.items()
        for number, record in enumerate(records, 1)
    ]
    if not replies:
        raise LongneedleError(f"{where}: no prediction at all. Give records of id and prediction.")
    # A row that failed in a batch may be there again, from a retry.
    final = [reply for reply in replies if reply.is_final]
    if repeated := [key for key, count in Counter(r.id for r in final).items() if count > 1]:
        raise LongneedleError(f"{where}: repeated ids: {some(repeated)}. Keep one reply for each.")
    return {reply.id: reply for reply in (*replies, *final)}


def _reply(record: Any, where: str) -> Reply:
    if isinstance(record, Mapping) and record.keys() >= {"custom_id", "response"}:
        return _batch_reply(record)
    for field in ("id", "prediction"):
        if not isinstance(record, Mapping) or field not in record:
            has = some(list(map(str, record))) if isinstance(record, Mapping) else "no fields"
            raise LongneedleError(f'{where} has no "{field}" (it has: {has[:200]}). Add it.')
    try:
        text = as_prediction(record["prediction"])
    except ValueError as error:
        raise LongneedleError(f"{where}: {error}") from None
    # A run's own replies have a status.
    recorded: tuple[Status, ...] = ("cut_off", "too_long", "failed", "filtered", "missing")
    status = next((status for status in recorded if status == record.get("status")), None)
    reasoning, tokens = record.get("reasoning"), record.get("prompt_tokens")
    return Reply(
        str(record["id"]).strip(),
        text,
        status or "ok",
        prompt_tokens=tokens if type(tokens) is int else None,
        reasoning=reasoning if isinstance(reasoning, str) else "",
    )


def _batch_reply(record: Mapping[str, Any]) -> Reply:
    response = record["response"] if isinstance(record["response"], Mapping) else {}
    row_id, status, body = (
        str(record["custom_id"]),
        response.get("status_code"),
        response.get("body"),
    )
    completion = Completion()
    if status == 200:
        completion.add(body)
    else:
        completion.fault = classify(
            status if type(status) is int else None, record.get("error") or body
        )
    outcome = completion.outcome(row_id)
    return outcome if isinstance(outcome, Reply) else outcome.as_reply(row_id)


def read_ids(ids: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    """Ids from memory, or from a file with one a line or a JSON list."""
    if not isinstance(ids, str | os.PathLike):
        return list(ids)
    text = read_text(Path(ids)).strip()
    lines = parse_json(text, list[str], ids) if text.startswith("[") else text.split("\n")
    return [line.strip() for line in lines if line.strip()]
