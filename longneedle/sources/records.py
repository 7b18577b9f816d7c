"""Structured files: JSON, JSONL, CSV and Parquet, checked against a declared shape."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.hashing import sha256
from longneedle.core.limits import MAX_JSON_DEPTH, MAX_SOURCE_BYTES
from longneedle.sources.files import read_text, suffix_of

RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_BLANK = re.compile(r"\s*")


def checked(value: Any, shape: Any, where: object, strict: bool = True) -> Any:
    """`value` as an instance of `shape`, or an error that points at the wrong field."""
    try:
        try:
            return msgspec.convert(value, shape, strict=strict)
        except msgspec.ValidationError:
            return msgspec.convert(_with_whole_numbers(value), shape, strict=strict)
    except msgspec.ValidationError as error:
        raise LongneedleError(f"{where} has the wrong form: {brief(error)}. Correct it.") from None


def as_written_in(text: str, cell: str) -> str:
    """A cell's `2.0` as `2`, unless `text` has it that way too."""
    return cell[:-2] if re.fullmatch(r"-?[0-9]+\.0", cell) and cell not in text else cell


def _with_whole_numbers(value: Any) -> Any:
    """pandas and spreadsheets write 2.0 for 2."""
    if isinstance(value, dict):
        return {key: _with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_whole_numbers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def json_values(text: str, where: object) -> Iterator[Any]:
    """Each JSON value in `text`: one for a JSON file, many for JSONL, pretty-printed or not."""
    decoder = json.JSONDecoder()
    too_deep = LongneedleError(f"{where} nests JSON more than {MAX_JSON_DEPTH} deep. Flatten it.")
    position = 0
    while (start := _BLANK.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, start)
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            raise LongneedleError(
                f"{where} is not valid JSON: {brief(error)}. Correct that line."
            ) from None
        if _nests_too_deep(value):
            raise too_deep
        if _SURROGATE_ESCAPE.search(text, start, position):
            # Half an emoji, as a cut-off reply can hold, cannot be stored as UTF-8.
            halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
            value = json.loads(halves.decode("utf-16", "replace"))
        yield value


def _nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return False
        level = [
            child
            for item in containers
            for child in (item.values() if type(item) is dict else item)
        ]
    return True


def parse_json(text: str, shape: Any, where: object) -> Any:
    values = list(json_values(text, where))
    if len(values) != 1:
        raise LongneedleError(f"{where} must hold one JSON value, not {len(values)}. Correct it.")
    return checked(values[0], shape, where)


def read_json(path: Path, shape: Any) -> Any:
    return parse_json(read_text(path), shape, path)


def read_records(path: Path) -> list[Any]:
    """The records of a Parquet, JSONL, JSON or CSV file. Content decides, not the name."""
    if suffix_of(path) == ".parquet":
        return _parquet_records(path)
    text = read_text(path).lstrip()
    if not text:
        raise LongneedleError(f"{path} is empty. Give a file with records in it.")
    if text[0] not in "[{" and suffix_of(path) not in (".json", ".jsonl", ".ndjson"):
        return _csv_records(text, path)
    values = list(json_values(text, path))
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def read_all(paths: Sequence[Path], shape: Any) -> list[Any]:
    """Every record of several files, each checked against `shape`."""
    return [
        checked(record, shape, f"{path}, record {number},")
        for path in paths
        for number, record in enumerate(read_records(path), 1)
    ]


def as_file(records: Sequence[Any], name: str) -> str:
    """A source that was given as a Python list, saved so that it is read like any other."""
    try:
        content = msgspec.json.encode(records, enc_hook=lambda array: array.tolist())
    except (TypeError, AttributeError):
        raise LongneedleError(
            f"The list of {name} may hold only text, numbers and dicts."
        ) from None
    path = Path(_scratch().name, sha256(content), f"{name}.json")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="longneedle-")


def _parquet_records(path: Path) -> list[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_SOURCE_BYTES:
            raise LongneedleError(
                f"{path} unpacks to over the limit of {MAX_SOURCE_BYTES:,} bytes. Give a part."
            )
        return file.read().to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise LongneedleError(f"Cannot read {path} as Parquet: {brief(error)}.") from None


def _csv_records(text: str, path: Path) -> list[Any]:
    header, _, body = text.partition("\n")
    if declared := re.fullmatch("sep=(.)", header):  # Excel's own first line.
        delimiter, text = declared[1], body
    else:
        delimiter = max(",;\t|", key=header.count)
    csv.field_size_limit(MAX_SOURCE_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    records, lines = [], text.split("\n")
    try:
        names = [name.strip().lower() for name in next(reader, [])]
        if twice := [name for name in filter(None, names) if names.count(name) > 1]:
            raise csv.Error(f"the column {twice[0]!r} is there twice")
        for cells in reader:
            if not any(cell.strip() for cell in cells):
                continue
            if len(names) == 1 < len(cells):  # With one column, a comma separates nothing.
                cells = [lines[reader.line_num - 1].strip()] if any(cells[1:]) else cells
            if any(cells[len(names) :]):
                raise csv.Error("more cells than the header has")
            records.append(dict(zip(names, cells + [""] * len(names), strict=False)))
    except csv.Error as error:
        raise LongneedleError(
            f"{path} is not valid CSV at line {reader.line_num}: {error}. "
            "Put quotes around cells that hold a separator, a quote or a line break."
        ) from None
    return records
