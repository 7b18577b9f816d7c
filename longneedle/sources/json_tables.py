"""A table's records, out of any of the shapes that pandas and scripts give it in JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError, some
from longneedle.sources.column_names import ColumnNames, names_every_column, with_plain_keys
from longneedle.sources.json_values import json_records


def json_table(text: str, path: Path, columns: ColumnNames, may_be_keyed: bool) -> list[Any]:
    """The records of a JSON or JSONL text. `read_table` explains `may_be_keyed`."""
    values = list(json_records([text], path))
    if values and isinstance(values[0], list) and names_every_column(values[0], columns):
        return _under_header(values[0], values[1:])
    if len(values) != 1 or not isinstance(values[0], dict):
        return values
    [whole] = values
    records = _records_inside(whole, path, columns)
    if records is not None:
        return records
    if may_be_keyed:
        return _keyed_records(whole, text, path, columns)
    return values


def _records_inside(whole: dict[str, Any], path: Path, columns: ColumnNames) -> list[Any] | None:
    """The records that one object holds: by column, under a header, by row, or as a list."""
    if names_every_column(whole, columns):
        return _from_columns(with_plain_keys(whole, columns), path, columns)
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        return _under_header(whole["columns"], whole["data"])
    if all(_is_record(value, columns) for value in whole.values()):
        return list(whole.values())
    lists = [value for value in whole.values() if isinstance(value, list) and value]
    tables = [items for items in lists if _is_record(items[0], columns)]
    if len(tables) == 1:
        return tables[0]
    return None


def _is_record(value: Any, columns: ColumnNames) -> bool:
    return isinstance(value, dict) and names_every_column(value, columns)


def _under_header(header: Sequence[object], rows: Sequence[Any]) -> list[Any]:
    records = []
    for row in rows:
        if isinstance(row, list) and len(row) == len(header):
            row = dict(zip(map(str, header), row, strict=True))
        records.append(row)
    return records


def _from_columns(whole: dict[str, Any], path: Path, columns: ColumnNames) -> list[Any]:
    """An object whose wanted columns have single values is one record."""
    if not all(isinstance(whole[name], list | dict) for name in columns):
        return [whole]
    return list(_by_row(whole, path).values())


def _by_row(by_column: dict[str, Any], path: Path) -> dict[Any, Any]:
    """Each row's record under its label, from columns that are lists, or dicts by label."""
    import pandas

    cells = {name: column for name, column in by_column.items() if isinstance(column, list | dict)}
    try:
        return pandas.DataFrame(cells, dtype=object).to_dict("index")
    except ValueError:
        raise LongneedleError(
            f"The columns of {path} differ in length. Give each a value for every row."
        ) from None


def _keyed_records(whole: dict[str, Any], text: str, path: Path, columns: ColumnNames) -> list[Any]:
    key_column, value_column = columns
    named = with_plain_keys(whole, columns)
    if isinstance(named.get(value_column), dict):
        whole = _by_row(named, path)
    elif key_column in named or value_column in named:
        return [whole]  # This is one record that lacks a column, which the caller will say.
    # A dict keeps only the last of two equal keys, so the text is parsed again for its pairs.
    json.loads(text, object_pairs_hook=partial(_check_no_key_twice, path))
    records = []
    for key, value in whole.items():
        if not isinstance(value, dict):
            value = {value_column: value}
        records.append(value | {key_column: key})
    return records


def _check_no_key_twice(path: Path, pairs: list[tuple[str, Any]]) -> None:
    counts = Counter(key for key, _ in pairs)
    repeated = [key for key, count in counts.items() if count > 1]
    if repeated:
        raise LongneedleError(f"{path} has repeated keys: {some(repeated)}. Keep one of each.")
