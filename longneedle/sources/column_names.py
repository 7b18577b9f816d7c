"""Known columns, under the names that people give them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from typing import Any

# Each wanted column's name, with the other names that a file may give it.
ColumnNames = Mapping[str, tuple[str, ...]]
_LONGEST_NAME = 50  # A longer text, such as a reply, is not taken for a column's name.


@lru_cache(maxsize=1024, typed=True)  # Every record of a file has the same few keys.
def plain_name(name: Hashable) -> str:
    """Give `Predicted Answer` as `predicted_answer`."""
    words = re.findall(r"[^\W_]+", str(name).lower())
    return "_".join(words)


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


def names_every_column(cells: Iterable[object], columns: ColumnNames) -> bool:
    """Whether each wanted column is named by one of `cells`, which are then a header."""
    names = [cell for cell in cells if isinstance(cell, str) and len(cell) <= _LONGEST_NAME]
    plain_names = set(map(plain_name, names))
    return all(plain_names & {name, *other_names} for name, other_names in columns.items())
