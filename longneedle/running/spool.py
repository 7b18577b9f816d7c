"""Rows in any order, from a dataset that can be read only from its start."""

import io
import pickle
from collections.abc import Iterator
from typing import IO

from longneedle.core.rows import Row


class Spool:
    """Rows that are read before their turn wait in a temporary file, and not in memory."""

    def __init__(self, rows: Iterator[Row], file: IO[bytes]) -> None:
        self._rows = rows
        self._file = file
        self._offsets: dict[str, int] = {}

    def take(self, row_id: str) -> Row:
        if row_id in self._offsets:
            return self._take_from_file(row_id)
        self._file.seek(0, io.SEEK_END)
        for row in self._rows:
            if row.id == row_id:
                return row
            self._offsets[row.id] = self._file.tell()
            pickle.dump(row, self._file)
        raise KeyError(row_id)

    def _take_from_file(self, row_id: str) -> Row:
        self._file.seek(self._offsets.pop(row_id))
        row = pickle.load(self._file)
        if not self._offsets:
            self._file.truncate(0)
        return row
