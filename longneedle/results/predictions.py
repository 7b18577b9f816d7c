"""A model's replies: from JSONL, CSV, an OpenAI batch's output, or memory."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from longneedle.core.errors import LongneedleError, some
from longneedle.core.rows import Status
from longneedle.models.base import Reply
from longneedle.models.server_errors import classify
from longneedle.models.wire import Completion
from longneedle.scoring.inputs import as_prediction
from longneedle.sources.files import find_files
from longneedle.sources.json_values import parse_json
from longneedle.sources.records import RECORD_SUFFIXES, read_records
from longneedle.sources.text_files import read_text

Predictions = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]


def read_replies(predictions: Predictions) -> dict[str, Reply]:
    """The reply for each id."""
    if isinstance(predictions, str | os.PathLike):
        where = os.fspath(predictions)
        files = {str(path): read_records(path) for path in find_files(where, RECORD_SUFFIXES)}
    else:
        where = "The predictions"
        files = {where: _records_in_memory(predictions)}
    replies = []
    for name, records in files.items():
        for number, record in enumerate(records, 1):
            replies.append(_reply(record, f"{name}, record {number},"))
    if not replies:
        raise LongneedleError(f"{where}: no prediction at all. Give records of id and prediction.")
    # A row that failed in a batch may be there again, from a retry. Its final reply then wins.
    final = [reply for reply in replies if reply.is_final]
    counts = Counter(reply.id for reply in final)
    repeated = [row_id for row_id, count in counts.items() if count > 1]
    if repeated:
        raise LongneedleError(f"{where}: repeated ids: {some(repeated)}. Keep one reply for each.")
    return {reply.id: reply for reply in [*replies, *final]}


def _records_in_memory(predictions: Any) -> list[Any]:
    if isinstance(predictions, Mapping):
        return [{"id": row_id, "prediction": text} for row_id, text in predictions.items()]
    is_data_frame = hasattr(predictions, "iloc")
    if is_data_frame:
        return predictions.to_dict("records")
    return list(predictions)


def _reply(record: Any, where: str) -> Reply:
    if not isinstance(record, Mapping):
        raise LongneedleError(f'{where} has no "id" (it has: no fields). Add it.')
    if "custom_id" in record and "response" in record:
        return _batch_reply(record)
    for field in ("id", "prediction"):
        if field not in record:
            fields = some(list(map(str, record)))
            raise LongneedleError(f'{where} has no "{field}" (it has: {fields[:200]}). Add it.')
    try:
        text = as_prediction(record["prediction"])
    except ValueError as error:
        raise LongneedleError(f"{where}: {error}") from None
    # A run's own replies have these fields too. Another tool's may mean something else by them.
    known: dict[str, Any] = {}
    if isinstance(record.get("status"), str) and record["status"] in get_args(Status):
        known["status"] = record["status"]
    for count in ("prompt_tokens", "cached_tokens", "completion_tokens"):
        if type(record.get(count)) is int:
            known[count] = record[count]
    if isinstance(record.get("reasoning"), str):
        known["reasoning"] = record["reasoning"]
    return Reply(str(record["id"]).strip(), text, **known)


def _batch_reply(record: Mapping[str, Any]) -> Reply:
    row_id = str(record["custom_id"])
    response = record["response"]
    if not isinstance(response, Mapping):
        response = {}
    status = response.get("status_code")
    if status != 200:
        error = record.get("error") or response.get("body")
        return classify(status if type(status) is int else None, error).as_reply(row_id)
    completion = Completion()
    completion.add(response.get("body"))
    outcome = completion.outcome(row_id)
    if isinstance(outcome, Reply):
        return outcome
    return outcome.as_reply(row_id)


def read_ids(ids: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    """Ids from memory, or from a file that has one on each line or a JSON list."""
    if not isinstance(ids, str | os.PathLike):
        return list(ids)
    text = read_text(Path(ids)).strip()
    lines = text.split("\n")
    if text.startswith("["):
        lines = parse_json(text, list[str], ids)
    return [line.strip() for line in lines if line.strip()]
