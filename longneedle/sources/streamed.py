"""Records of files that are too large to hold: JSON, JSONL, CSV or Parquet."""

import csv
import gzip
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.hashing import sha256
from longneedle.core.limits import MAX_SOURCE_BYTES
from longneedle.sources.files import file_sha256, suffix_of
from longneedle.sources.records import checked

_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")
_BLOCK = 1 << 20


class StreamedRecords:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(paths)
        self.checksum = sha256(" ".join(map(file_sha256, paths)))

    def read(self, shape: Any) -> Iterator[Any]:
        for path in self.paths:
            for number, record in enumerate(stream_records(path), 1):
                yield checked(record, shape, f"{path}, record {number},", strict=False)


def stream_records(path: Path) -> Iterator[Any]:
    try:
        yield from _records(path)
    except (ValueError, OSError, EOFError, RecursionError, csv.Error) as error:
        raise LongneedleError(
            f"Cannot read {path}: {brief(error)}. Give it as UTF-8 JSONL, CSV or Parquet."
        ) from None


def _records(path: Path) -> Iterator[Any]:
    if suffix_of(path) == ".parquet":
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(path, buffer_size=_BLOCK).iter_batches(batch_size=4):
            yield from batch.to_pylist()
        return
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        if suffix_of(path) == ".csv":
            csv.field_size_limit(MAX_SOURCE_BYTES)
            yield from csv.DictReader(file, strict=True)
        else:
            yield from _json_objects(file)


def _json_objects(file: TextIO) -> Iterator[Any]:
    text, position, decoder = "", 0, json.JSONDecoder()
    while True:
        position = _BETWEEN_RECORDS.match(text, position).end()  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except ValueError:
            text, position = text[position:], 0
            if len(text) < MAX_SOURCE_BYTES // 8 and (more := file.read(max(len(text), _BLOCK))):
                text += more
                continue
            if text:
                raise
            return
        yield value
