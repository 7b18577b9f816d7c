"""A model's replies, from a file or from memory."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from longneedle.errors import LongneedleError, some
from longneedle.scoring.inputs import as_prediction
from longneedle.sources.files import read_text
from longneedle.sources.records import parse_json, read_records

Predictions = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]


class Reply(NamedTuple):
    text: str
    status: str = "ok"


def read_replies(predictions: Predictions) -> dict[str, Reply]:
    where: object = "The predictions"
    if isinstance(predictions, str | os.PathLike):
        where = Path(predictions)
        records = read_records(Path(predictions))
    elif isinstance(predictions, Mapping):
        records = [{"id": key, "prediction": value} for key, value in predictions.items()]
    else:
        records = list(predictions)
    pairs = [_reply(record, f"{where}, record {n},") for n, record in enumerate(records, 1)]
    if not pairs:
        raise LongneedleError(f"{where}: no prediction at all. Give records of id and prediction.")
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise LongneedleError(f"{where}: repeated ids: {some(repeated)}. Keep one reply for each.")
    return dict(pairs)


def _reply(record: Any, where: str) -> tuple[str, Reply]:
    for field in ("id", "prediction"):
        if not isinstance(record, Mapping) or field not in record:
            has = some(list(map(str, record))) if isinstance(record, Mapping) else "no fields"
            raise LongneedleError(f'{where} has no "{field}" (it has: {has[:200]}). Add it.')
    try:
        return str(record["id"]).strip(), Reply(as_prediction(record["prediction"]))
    except ValueError as error:
        raise LongneedleError(f"{where}: {error}") from None


def read_ids(ids: str | os.PathLike[str] | Iterable[str]) -> list[str]:
    """Ids from memory, or from a file with one a line or a JSON list."""
    if not isinstance(ids, str | os.PathLike):
        return list(ids)
    text = read_text(Path(ids)).strip()
    lines = parse_json(text, list[str], ids) if text.startswith("[") else text.split("\n")
    return [line.strip() for line in lines if line.strip()]
