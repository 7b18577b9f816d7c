"""A model's replies: from a table, an OpenAI batch's output, or memory."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

from longneedle.core.errors import LongneedleError, some
from longneedle.core.rows import Status
from longneedle.models.base import Reply
from longneedle.models.server_errors import classify
from longneedle.models.wire import Completion
from longneedle.scoring.inputs import prediction_or_none
from longneedle.sources.column_names import with_plain_keys
from longneedle.sources.files import find_files
from longneedle.sources.json_values import parse_json
from longneedle.sources.records import RECORD_SUFFIXES
from longneedle.sources.tables import read_table
from longneedle.sources.text_files import read_text

Predictions = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]
_COLUMNS = {"id": ("custom_id",), "prediction": ("predictions", "predicted_answer")}
# pandas, R and databases write these in a cell that has no value. As a prediction, they are text.
_NULL_CELLS = ("", "NaN", "nan", "NA", "<NA>", "#N/A", "NULL", "null", "\\N")
_STATUSES = get_args(Status)
_IN_THOUSANDS = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+")
# People write these under `error` where there was none.
_NO_ERROR = ("", "-", "0", "false", "n/a", "nan", "no", "none", "null", "ok", "{}")
# Other tools' words for a request that failed, and HTTP's numbers.
_ERROR_STATUS = re.compile(
    r"error|failed|failure|exception|time.{0,2}out|cancel|expired|^[45]\d\d\b"
)


class ReadPredictions(NamedTuple):
    replies: dict[str, Reply]  # By id.
    notes: list[str]


def read_predictions(predictions: Predictions) -> ReadPredictions:
    if isinstance(predictions, str | os.PathLike):
        where = os.fspath(predictions)
        files = {str(path): _records_in_file(path) for path in find_files(where, RECORD_SUFFIXES)}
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
    notes = []
    if any("score" in record for records in files.values() for record in records):
        notes.append("The predictions' `score` column is ignored: each row's own metric scores it.")
    return ReadPredictions({reply.id: reply for reply in [*replies, *final]}, notes)


def _records_in_file(path: Path) -> list[Any]:
    table = read_table(path, _COLUMNS, may_be_keyed=True)
    if table.is_text:
        return list(map(_with_nulls, table.records))
    return table.records


def _with_nulls(cells: dict[str, str]) -> dict[str, str | None]:
    """An empty cell may be an empty reply too. It counts as one only where its status says so."""
    record = {name: None if cell.strip() in _NULL_CELLS else cell for name, cell in cells.items()}
    prediction = cells.get("prediction")
    if prediction or (prediction == "" and cells.get("status") == "ok"):
        record["prediction"] = prediction
    return record


def _records_in_memory(predictions: Any) -> list[Any]:
    if isinstance(predictions, Mapping):
        return [{"id": row_id, "prediction": text} for row_id, text in predictions.items()]
    is_data_frame = hasattr(predictions, "iloc")
    if is_data_frame:
        predictions = predictions.to_dict("records")
    return [with_plain_keys(record, _COLUMNS) for record in predictions]


def _reply(record: Any, where: str) -> Reply:
    if not isinstance(record, Mapping):
        raise LongneedleError(f'{where} has no "id" (it has: no fields). Add it.')
    if "custom_id" in record and "response" in record:
        return _batch_reply(record)
    _check_has(record, "id", where)
    if record["id"] is None:
        raise LongneedleError(f"{where} has an empty id. Fill it, or remove the record.")
    row_id = str(record["id"]).strip()
    status = str(record.get("status")).strip().lower()
    failure = _failure(status, record.get("error"))
    if failure:
        return Reply(row_id, "", "failed", detail=failure)
    _check_has(record, "prediction", where)
    try:
        text = prediction_or_none(record["prediction"])
    except ValueError as error:
        raise LongneedleError(f"{where}: {error}") from None
    known = _counts(record)
    # A run's own replies have these fields too. Another tool's may mean something else by them.
    if status in _STATUSES:
        known["status"] = status
    if isinstance(record.get("reasoning"), str):
        known["reasoning"] = record["reasoning"]
    if record.get("prompt_cut") is True:
        known["prompt_cut"] = True
    if text is None and known.get("status", "ok") == "ok":
        known["status"] = "missing"
    return Reply(row_id, text or "", **known)


def _check_has(record: Mapping[str, Any], field: str, where: str) -> None:
    if field not in record:
        fields = some(list(map(str, record)))[:200]
        raise LongneedleError(f'{where} has no "{field}" (it has: {fields}). Add it.')


def _failure(status: str, error: object) -> str:
    """What a record says of a request that failed, or "" if it says no such thing."""
    if status in _STATUSES and status != "failed":
        return ""
    if isinstance(error, str | Mapping) and str(error).strip().lower() not in _NO_ERROR:
        return str(error)[:200]
    if _ERROR_STATUS.search(status):
        return f"status {status[:200]}"
    return ""


def _counts(record: Mapping[str, Any]) -> dict[str, Any]:
    """A record's counts of tokens, however a table writes them. What is no number is no count."""
    counts = {}
    for name in ("prompt_tokens", "cached_tokens", "completion_tokens"):
        if name not in record:
            continue
        text = str(record[name]).strip()
        if _IN_THOUSANDS.fullmatch(text):
            text = re.sub(r"\D", "", text)
        with contextlib.suppress(ValueError, OverflowError):
            counts[name] = round(float(text))
    return counts


def _batch_reply(record: Mapping[str, Any]) -> Reply:
    row_id = str(record["custom_id"])
    response = record["response"]
    if not isinstance(response, Mapping):
        response = {}
    status = response.get("status_code")
    if status != 200:
        error = record.get("error") or response.get("body")
        return classify(status if type(status) is int else None, error).shortened().as_reply(row_id)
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
