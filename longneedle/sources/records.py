"""Files of records: JSON, JSONL, CSV, TSV and Parquet, read whole or as a stream."""

import contextlib
import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.hashing import sha256
from longneedle.core.limits import MAX_SOURCE_BYTES
from longneedle.sources.files import file_sha256, suffix_of
from longneedle.sources.json_values import checked, json_records
from longneedle.sources.text_files import encoding_of_head, read_text, streamed_text

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
RECORD_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
_BLOCK = 1 << 20
_PARQUET_ROWS_A_BATCH = 4  # A row can hold a million tokens.
DELIMITERS = ",;\t|"


def read_records(path: Path) -> list[Any]:
    """Read all the records of a Parquet, JSONL, JSON, CSV or TSV file.

    A text file's content decides its format, not its name. The names of CSV columns are put in
    lower case.

    Raises:
        LongneedleError: If the file is empty, too large or malformed.
    """
    if suffix_of(path) == ".parquet":
        return _whole_parquet(path)
    # A `StringIO` would take four bytes for each character.
    text = io.TextIOWrapper(io.BytesIO(read_text(path).encode()), "utf-8", newline="")
    return list(_text_records(text, path, skip_spaces=True))


def read_all(paths: Sequence[Path], shape: Any) -> list[Any]:
    """Read every record of several files, and give each as the type `shape`."""
    records = []
    for path in paths:
        for number, record in enumerate(read_records(path), 1):
            records.append(checked(record, shape, f"{path}, record {number},"))
    return records


class StreamedRecords:
    """The records of files that may be too large to hold. Their texts are kept to the letter.

    Args:
        paths: Files in any format that `read_records` takes.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(paths)
        self.checksum = sha256(" ".join(map(file_sha256, paths)))
        self._encodings = {path: encoding_to_stream(path) for path in paths}

    def read(self, shape: Any) -> Iterator[Any]:
        """Yield each record as the type `shape`."""
        for path in self.paths:
            for number, record in enumerate(stream_records(path, self._encodings[path]), 1):
                yield checked(record, shape, f"{path}, record {number},", strict=False)


def stream_records(path: Path, encoding: str | None = None) -> Iterator[Any]:
    """A file's records, one at a time. Line ends and leading spaces in CSV cells are kept."""
    if suffix_of(path) == ".parquet":
        yield from parquet_records(path)
        return
    with streamed_text(path, encoding or encoding_of_head(path)) as text:
        yield from _text_records(text, path, skip_spaces=False)


def as_written_in(text: str, cell: str) -> str:
    """Give a spreadsheet's `cell` "2.0" as "2", unless `text` writes it that way too."""
    if re.fullmatch(r"-?[0-9]+\.0", cell) and cell not in text:
        return cell.removesuffix(".0")
    return cell


def as_file(records: Sequence[Any], name: str) -> str:
    """Save a source that was given as a Python list, so that it is read like any other."""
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


def encoding_to_stream(path: Path) -> str | None:
    if suffix_of(path) == ".parquet":
        return None
    return encoding_of_head(path)


def parquet_records(path: Path, wanted: Set[int] | None = None) -> Iterator[Any]:
    """A Parquet file's rows, or those with the `wanted` numbers. Other row groups are not read."""
    with _opened_parquet(path) as file:
        numbers = set(range(file.metadata.num_rows) if wanted is None else wanted)
        stop = 0
        for group in range(file.num_row_groups):
            start = stop
            stop += file.metadata.row_group(group).num_rows
            left = numbers.intersection(range(start, stop))
            if not left:
                continue
            for batch in file.iter_batches(_PARQUET_ROWS_A_BATCH, [group], use_threads=False):
                for number in sorted(left.intersection(range(start, start + len(batch)))):
                    left.remove(number)
                    yield from batch.slice(number - start, 1).to_pylist()
                if not left:
                    break
                start += len(batch)


def _whole_parquet(path: Path) -> list[Any]:
    with _opened_parquet(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_SOURCE_BYTES:
            raise LongneedleError(
                f"{path} unpacks to over the limit of {MAX_SOURCE_BYTES:,} bytes. Give a part."
            )
        return file.read().to_pylist()


@contextlib.contextmanager
def _opened_parquet(path: Path) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        yield pq.ParquetFile(path, buffer_size=_BLOCK, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise LongneedleError(f"Cannot read {path} as Parquet: {brief(error)}.") from None


def empty_file(path: Path) -> LongneedleError:
    return LongneedleError(f"{path} is empty. Give a file with records in it.")


def _text_records(file: IO[str], path: Path, skip_spaces: bool) -> Iterator[Any]:
    blocks = iter(partial(file.read, _BLOCK), "")
    head = next((block for block in blocks if not block.isspace()), None)
    if head is None:
        raise empty_file(path)
    if head.lstrip()[0] in "[{" or suffix_of(path) in JSON_SUFFIXES:
        return json_records(chain([head], blocks), path)
    whole_lines = io.StringIO(head.lstrip() + file.readline(), newline="")
    return csv_records(chain(whole_lines, file), path, skip_spaces)


def csv_records(
    lines: Iterator[str], path: Path, skip_spaces: bool, lines_before: int = 0
) -> Iterator[dict[str, str]]:
    """`lines` start at the header. A message adds `lines_before` to its line's number."""
    first_line = next(lines)
    declared = re.fullmatch("sep=(.)", first_line.rstrip("\r\n"))  # Excel writes such a line.
    if declared:
        delimiter = declared[1]
    else:
        delimiter = max(DELIMITERS, key=first_line.count)
        lines = chain([first_line], lines)
    source = _RememberedLines(lines)
    csv.field_size_limit(MAX_SOURCE_BYTES)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=skip_spaces, strict=True)
    try:
        names = _column_names(next(reader, []))
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield _csv_record(names, cells, source.last)
    except csv.Error as error:
        line_number = lines_before + reader.line_num
        raise LongneedleError(
            f"{path} is not valid CSV at line {line_number}: {error}. Put quotes around cells "
            "that hold a separator, a quote or a line break."
        ) from None


class _RememberedLines:
    """Gives lines, and keeps the `last` that it gave."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = lines
        self.last = ""

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self.last = line
            yield line


def _column_names(header: Sequence[str]) -> list[str]:
    names = [name.strip().lower() for name in header]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise csv.Error(f"the column {name!r} is there twice")
    return names


def _csv_record(names: Sequence[str], cells: list[str], line: str) -> dict[str, str]:
    if len(names) == 1 and any(cells[1:]):  # With one column, a comma separates nothing.
        cells = [line.strip()]
    if any(cells[len(names) :]):
        raise csv.Error("more cells than the header has")
    padded = cells + [""] * len(names)
    return dict(zip(names, padded, strict=False))
