"""An estimate of a large build's size, against the free disk."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from longneedle.core.errors import LongneedleError
from longneedle.store.location import Location
from longneedle.store.shards import RecordSource, ShardRange

log = logging.getLogger("longneedle")

_LARGE_BYTES = 2 << 30
_SAMPLE_BYTES = 16 << 20
_SAMPLES = 3


def _estimate(source: RecordSource, parts: Sequence[ShardRange]) -> int:
    """Rows repeat each other and pack up to 1,000 to 1, so a few row groups are really written."""
    import pyarrow as pa

    from longneedle.store.parquet import write_parquet

    rows = sum(part.stop - part.start for part in parts)
    if rows * source.row_bytes < _SAMPLES * _SAMPLE_BYTES:
        return rows * source.row_bytes
    written = size = 0
    for number in range(_SAMPLES):
        part = parts[len(parts) * (2 * number + 1) // (2 * _SAMPLES)]
        stop = min(part.start + _SAMPLE_BYTES // source.row_bytes + 1, part.stop)
        sink = pa.MockOutputStream()
        written += len(
            write_parquet(
                source.records(part.split, part.start, stop),
                source.schema,
                sink,
                source.rows_share_text,
            )
        )
        size += sink.size()
    return size * rows // written


def check_room(
    location: Location, work: Sequence[tuple[RecordSource, Sequence[ShardRange]]]
) -> None:
    """`work` is each source with the shards that it has yet to write."""
    unpacked = sum(source.row_bytes * (s.stop - s.start) for source, parts in work for s in parts)
    if unpacked < _LARGE_BYTES:
        return
    needed = sum(_estimate(source, parts) for source, parts in work)
    estimate = f"This build writes about {needed / 1e9:,.1f} GB ({unpacked / 1e9:,.0f} GB unpacked)"
    if location.is_local:
        root = Path(location.root)
        free = shutil.disk_usage(next(p for p in (root, *root.parents) if p.exists())).free
        if needed > free:
            raise LongneedleError(
                f"{estimate}, and only {free / 1e9:,.1f} GB are free. Free some, change --out, or "
                "lower --samples."
            )
        estimate += f"; {free / 1e9:,.0f} GB are free"
    log.warning(f"{estimate}.")
