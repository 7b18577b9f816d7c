"""Shards: the unit of work, of retry and of resuming. The recipe alone fixes their bounds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import msgspec

from longneedle.core.columns import Record, Schema
from longneedle.sources.files import file_sha256
from longneedle.store.location import Location
from longneedle.store.manifest import Shard
from longneedle.store.packing import Packing

_SHARD_BYTES = 128 << 20
_MOST_ROWS_A_SHARD = 20_000
_MOST_SHARDS = 2_000  # The Hub allows 10,000 files a folder.


class RecordSource(Protocol):
    """All that the store knows of a config."""

    schema: Schema
    splits: dict[str, int]
    row_bytes: int
    packing: Packing

    def records(self, split: str, start: int, stop: int) -> Iterator[Record]: ...


class ShardRange(NamedTuple):
    file: str
    split: str
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


class Marker(msgspec.Struct):
    """A marker is written after its shard, so a shard with a marker is finished."""

    shard: Shard
    row_digests: str


def shard_ranges(source: RecordSource) -> list[ShardRange]:
    most_rows = min(max(_SHARD_BYTES // source.row_bytes, 1), _MOST_ROWS_A_SHARD)
    ranges = []
    for split, rows in source.splits.items():
        count = min(math.ceil(rows / most_rows), _MOST_SHARDS)
        for number in range(count):
            file = f"{split}-{number:05}-of-{count:05}.parquet"
            start = rows * number // count
            stop = rows * (number + 1) // count
            ranges.append(ShardRange(file, split, start, stop))
    return ranges


@dataclass(frozen=True)
class ShardJob:
    """All that a worker needs to write any shard of one config."""

    name: str
    source: RecordSource
    location: Location
    staging: str

    def write(self, part: ShardRange, on_row: Callable[[], object] = lambda: None) -> None:
        from longneedle.store.parquet import write_parquet

        def rows() -> Iterator[Record]:
            for row in self.source.records(part.split, part.start, part.stop):
                yield row
                on_row()

        with self.location.writing(f"{self.staging}/{part.file}") as partial:
            digests = write_parquet(rows(), self.source.schema, partial, self.source.packing)
            size = partial.stat().st_size
            checksum = file_sha256(partial)
        shard = Shard(f"{self.name}/{part.file}", part.split, len(digests), size, checksum)
        marker = msgspec.json.encode(Marker(shard, "".join(digests)))
        self.location.write(f"{self.staging}/{part.file}.json", marker)

    def finished(self, part: ShardRange) -> Marker | None:
        path = f"{self.staging}/{part.file}"
        try:
            marker = msgspec.json.decode(self.location.read(f"{path}.json") or b"", type=Marker)
        except msgspec.DecodeError:
            return None
        if self.location.size(path) != marker.shard.bytes:
            return None
        return marker
