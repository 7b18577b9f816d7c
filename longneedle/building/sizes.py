"""An estimate of a config's size on disk, and of a large build's against the free disk."""

import logging
import shutil
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from longneedle.authoring.tasks import GridTask, Task
from longneedle.building.config_rows import TextRows
from longneedle.core.errors import LongneedleError
from longneedle.store.location import Location
from longneedle.store.parquet import ROW_GROUP_ROWS, write_parquet

log = logging.getLogger("longneedle")

_LARGE_BYTES = 2 << 30
_SAMPLES = 4


def packed_bytes(rows: TextRows) -> int:
    """Rows repeat each other and pack up to 1,000 to 1, so a few row groups are really written.

    Long rows pack far worse than short ones. So the groups are spread evenly over the tokens of a
    grid, and not over its rows.
    """
    return sum(_packed_bytes_of_split(rows, split) for split in rows.splits)


def _packed_bytes_of_split(rows: TextRows, split: str) -> int:
    size = rows.splits[split]
    lengths = _lengths_of_a_cycle(rows.task, size)
    has_one_length = isinstance(rows.task, GridTask) and len(set(lengths)) == 1
    samples = 1 if has_one_length else _SAMPLES
    if size * rows.row_bytes <= samples * rows.packing.group_bytes and size <= ROW_GROUP_ROWS:
        return _bytes_written(rows, split, 0, size)
    ends = list(accumulate(lengths))
    mean_length = fmean(lengths)
    group_length = mean_length * rows.packing.group_bytes / rows.row_bytes
    bytes_a_token = []
    for number in range(samples):
        share = (number + 0.5) / samples
        cycle = int(share * (size // len(lengths)))
        start = cycle * len(lengths) + bisect_right(ends, share * ends[-1])
        stop = start
        tokens = 0
        while stop < min(size, start + ROW_GROUP_ROWS) and tokens < group_length:
            tokens += lengths[stop % len(lengths)]
            stop += 1
        bytes_a_token.append(_bytes_written(rows, split, start, stop) / tokens)
    return round(fmean(bytes_a_token) * mean_length * size)


def _lengths_of_a_cycle(task: Task, size: int) -> list[int]:
    """The length of each row in one pass over the grid. Rows with no length count alike."""
    if not isinstance(task, GridTask):
        return [1]
    indices = range(min(size, len(task.cells) * task.rows_a_context))
    cells = [task.cells[task.cell_and_sample_at(index)[0]] for index in indices]
    return [getattr(cell, "length", 0) or 1 for cell in cells]


def _bytes_written(rows: TextRows, split: str, start: int, stop: int) -> int:
    import pyarrow as pa

    sink = pa.MockOutputStream()
    write_parquet(rows.records(split, start, stop), rows.schema, sink, rows.packing)
    return sink.size()


def check_room(location: Location, work: Sequence[tuple[TextRows, int]]) -> None:
    """`work` is each config with the number of its rows that are yet to be written."""
    unpacked = sum(rows.row_bytes * unwritten for rows, unwritten in work)
    if unpacked < _LARGE_BYTES:
        return
    needed = sum(_bytes_of(rows, unwritten) for rows, unwritten in work)
    estimate = f"This build writes about {needed / 1e9:,.1f} GB ({unpacked / 1e9:,.0f} GB unpacked)"
    if not location.is_local:
        log.warning(f"{estimate}.")
        return
    free = _free_bytes(Path(location.root))
    if needed > free:
        raise LongneedleError(
            f"{estimate}, and only {free / 1e9:,.1f} GB are free. Free some, change `out=`, or "
            "lower `samples=`."
        )
    log.warning(f"{estimate}; {free / 1e9:,.0f} GB are free.")


def _bytes_of(rows: TextRows, count: int) -> int:
    unpacked = count * rows.row_bytes
    if unpacked < _SAMPLES * rows.packing.group_bytes:  # Samples would take as long as the build.
        return unpacked
    return packed_bytes(rows) * count // sum(rows.splits.values())


def _free_bytes(folder: Path) -> int:
    nearest_existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(nearest_existing).free
