"""How a config's rows are compressed. It changes a file's size, and never its rows or hash."""

from typing import NamedTuple

_GROUP_BYTES = 16 << 20
_LARGEST_GROUP_BYTES = 64 << 20
# A row is stored as a reference to the one before it only if zstd looks that far back. Each level
# here is the quickest that finds a repeat of a row of up to about so many bytes.
_LEVEL_FOR_ROW_BYTES = {3 << 18: 3, 3 << 20: 9, 7 << 20: 17}


class Packing(NamedTuple):
    level: int = 3
    group_bytes: int = _GROUP_BYTES  # Each row group is compressed on its own.

    @classmethod
    def for_rows(cls, row_bytes: int, rows_share_text: bool, rows_a_context: int) -> "Packing":
        if not rows_share_text:
            return cls(level=1)
        levels = [level for most, level in _LEVEL_FOR_ROW_BYTES.items() if row_bytes <= most]
        if rows_a_context == 1 or not levels:
            return cls()
        context_bytes = min(rows_a_context * row_bytes, _LARGEST_GROUP_BYTES)
        return cls(levels[0], max(context_bytes, _GROUP_BYTES))
