"""Known columns, under the names that people give them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# Each wanted column's name, with the other names that a file may give it.
ColumnNames = Mapping[str, tuple[str, ...]]
_LONGEST_NAME = 50


def plain_name(name: object) -> str:
    """Give `Predicted Answer` as `predicted_answer`."""
    return "_".join(re.findall(r"[^\W_]+", str(name).lower()))


def with_plain_keys(record: Any, columns: ColumnNames) -> Any:
    """A record with plain keys, and with each wanted column under its own name."""
    if not isinstance(record, Mapping):
        return record
    plain = {plain_name(key): value for key, value in record.items()}
    for name, other_names in columns.items():
        found = [key for key in (name, *other_names) if key in plain]
        if name in record:  # Beside `id` there may be an `_id`, whose plain name is the same.
            plain[name] = record[name]
        elif found:
            plain[name] = plain[found[0]]
    return plain


def names_all(cells: Iterable[object], columns: ColumnNames) -> bool:
    """Whether each wanted column is named by one of `cells`, which are then a header."""
    names = [cell for cell in cells if isinstance(cell, str) and len(cell) <= _LONGEST_NAME]
    return columns.keys() <= with_plain_keys(dict.fromkeys(names), columns).keys()
