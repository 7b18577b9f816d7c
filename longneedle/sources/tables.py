"""A table of known columns, in whatever form a person, a spreadsheet or a script saved it."""

import io
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from longneedle.core.errors import LongneedleError, some
from longneedle.sources.column_names import (
    ColumnNames,
    names_every_column,
    plain_name,
    with_plain_keys,
)
from longneedle.sources.files import suffix_of
from longneedle.sources.json_tables import json_table
from longneedle.sources.records import (
    DELIMITERS,
    JSON_SUFFIXES,
    csv_records,
    empty_file,
    read_records,
)
from longneedle.sources.text_files import read_text
from longneedle.sources.workbooks import WORKBOOK_SUFFIXES, Cell, Unreadable, read_sheets

log = logging.getLogger("longneedle")

_FORMATS = "CSV, .xlsx, JSON, JSONL or Parquet"
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_JSON_START = re.compile(r'\s*(\{|\[\s*[\[\]{"])')
_MARKDOWN_RULE = re.compile(r"\|? *:?-+:? *\|[ :|-]*")
_TITLE_ROWS = 100  # The header is looked for among so many rows.


class Table(NamedTuple):
    """A file's records.

    Attributes:
        records: A dict with keys in lower case for each record. A JSON value of another kind is
            left as it is.
        is_text: Whether the format has only text, so that a null looks like an empty text.
    """

    records: list[Any]
    is_text: bool


def read_table(path: Path, columns: ColumnNames, may_be_keyed: bool = False) -> Table:
    """Read a CSV, xlsx, JSON, JSONL or Parquet file that has known columns.

    A title above the header and repeats of the header are left out. JSON may have any of the
    shapes that pandas writes. The caller checks that each record has its columns.

    Args:
        path: The file.
        columns: Each wanted column's name, with a tuple of the other names that it may have.
        may_be_keyed: For two columns, whether the file may be one JSON object from the first
            column's values to the second's.

    Raises:
        LongneedleError: If the file is malformed, or of another format.
    """
    records, is_text = _read(path, columns, may_be_keyed)
    named = [with_plain_keys(record, columns) for record in records]
    return Table([record for record in named if not _is_header(record, columns)], is_text)


def _read(path: Path, columns: ColumnNames, may_be_keyed: bool) -> Table:
    suffix = suffix_of(path)
    if suffix in _OTHER_SPREADSHEETS:
        raise LongneedleError(f"{path} is of a format that is not read. Save it as {_FORMATS}.")
    if suffix in WORKBOOK_SUFFIXES:
        return Table(_sheet_records(path, columns), is_text=True)
    if suffix == ".parquet":
        return Table(read_records(path), is_text=False)
    text = read_text(path)
    if not text.strip():
        raise empty_file(path)
    if suffix in JSON_SUFFIXES or _JSON_START.match(text):
        return Table(json_table(text, path, columns, may_be_keyed), is_text=False)
    return Table(_csv_table(text, path, columns), is_text=True)


def _is_header(record: Any, columns: ColumnNames) -> bool:
    """Whether a record only repeats the columns' names, as where two files were joined."""
    return isinstance(record, dict) and names_every_column(map(record.get, columns), columns)


def _header_number(rows: Sequence[Sequence[Cell]], columns: ColumnNames) -> int | None:
    for number, row in enumerate(rows[:_TITLE_ROWS]):
        if names_every_column(row, columns):
            return number
    return None


def _note_title(path: Path, header_number: int) -> None:
    if header_number:
        log.warning(f"{path} has its header in row {header_number + 1}. What is above is left out.")


def _csv_table(text: str, path: Path, columns: ColumnNames) -> list[Any]:
    lines = io.StringIO(text, newline="").readlines()
    header_number = _header_line_number(lines, columns)
    table_lines = lines[header_number:]
    if len(table_lines) > 1 and _MARKDOWN_RULE.fullmatch(table_lines[1].strip()):
        raise LongneedleError(f"{path} is a Markdown table. Save it as {_FORMATS}.")
    _note_title(path, header_number)
    records = csv_records(iter(table_lines), path, skip_spaces=True, lines_before=header_number)
    return list(records)


def _header_line_number(lines: Sequence[str], columns: ColumnNames) -> int:
    """If no line names the columns, the first is taken, so that a message can say what it has."""
    rows = [re.split(f"[{DELIMITERS}]", line) for line in lines[:_TITLE_ROWS]]
    found = _header_number(rows, columns)
    if found is not None:
        return found
    return next(number for number, line in enumerate(lines) if line.strip())


def _sheet_records(path: Path, columns: ColumnNames) -> list[Any]:
    sheets = read_sheets(path)
    headers = {name: _header_number(rows, columns) for name, rows in sheets.items()}
    found = {name: number for name, number in headers.items() if number is not None}
    if not found:
        raise LongneedleError(
            f"No sheet of {path} has a row that names the columns {', '.join(columns)}. Add one."
        )
    if len(found) > 1:
        raise LongneedleError(
            f"{path} has such a table in several sheets: {some(list(found))}. Join them, or hide "
            "or delete all but one."
        )
    [(name, number)] = found.items()
    header, *rows = sheets[name][number:]
    _check_no_column_twice(header, columns, path)
    _note_title(path, number)
    return [_sheet_record(header, row, columns, path) for row in rows if not _is_blank(row)]


def _check_no_column_twice(header: Sequence[Cell], columns: ColumnNames, path: Path) -> None:
    names = list(map(plain_name, header))
    for name in columns:
        if names.count(name) > 1:
            raise LongneedleError(f"{path} has the column {name!r} twice. Keep one.")


def _is_blank(row: Sequence[Cell]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in row)


def _sheet_record(
    header: Sequence[Cell], row: Sequence[Cell], columns: ColumnNames, path: Path
) -> dict[str, str]:
    record = with_plain_keys(dict(zip(header, row, strict=True)), columns)
    for name in columns:
        if isinstance(record[name], Unreadable):
            raise LongneedleError(
                f"{path}: {record[name].problem}. Give that column the format Text, and type the "
                "value again."
            )
    return {name: cell for name, cell in record.items() if isinstance(cell, str)}
