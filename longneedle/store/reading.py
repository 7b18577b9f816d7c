"""Reading a built dataset, from a folder or from the Hub."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, brief, unknown
from longneedle.core.names import HUB_ID, expand
from longneedle.core.rows import BriefRow, Row, long_columns
from longneedle.store.hub import HubFiles, hub_errors
from longneedle.store.location import Location
from longneedle.store.manifest import MANIFEST, Entry, parse_manifest

_READ_BYTES = 16 << 20


class NoManifest(LongneedleError):
    def __init__(self, files: Location | HubFiles) -> None:
        super().__init__(f"{files} has no {MANIFEST}. Give a folder that `longneedle build` wrote.")
        self.files = files


def _open(address: str) -> Location | HubFiles:
    """As in `datasets`, a local folder wins over a Hub dataset of the same name."""
    repository, _, version = address.partition("@")
    if os.path.exists(address) or not HUB_ID.fullmatch(repository):
        return Location(address)
    with hub_errors(address):
        return HubFiles(repository, version or None)


class StoredDataset:
    def __init__(self, address: str | os.PathLike[str]) -> None:
        self.files = _open(os.fspath(address))
        data = self.files.read(MANIFEST)
        if data is None:
            raise NoManifest(self.files)
        self.manifest = parse_manifest(data, f"{self.files}/{MANIFEST}")

    def select(self, patterns: str | Sequence[str] | None) -> dict[str, Entry]:
        """The configs for names and globs, or all of them for none."""
        configs = self.manifest.configs
        if not configs:
            raise LongneedleError(f"{self.files} has no finished config. Finish its build first.")
        if isinstance(patterns, str):
            patterns = [patterns]
        names = expand(patterns or ["*"], list(configs))
        for name in names:
            if name not in configs:
                raise unknown(f"config in {self.files}:", name, configs)
        return {name: configs[name] for name in names}

    def records(self, config: str, without: Collection[str] = ()) -> Iterator[Record]:
        for shard in self.manifest.configs[config].files:
            yield from self.shard_records(shard.path, without)

    def rows(self, config: str, without: Collection[str] = ()) -> Iterator[Row]:
        return map(Row.from_record, self.records(config, without))

    def text_rows(self, config: str) -> Iterator[Row]:
        return self.rows(config, without=["images"])

    def brief_rows(self, config: str) -> Iterator[BriefRow]:
        without = long_columns(self.manifest.configs[config].columns)
        return map(BriefRow.from_record, self.records(config, without))

    def shard_records(self, path: str, without: Collection[str] = ()) -> Iterator[Record]:
        return shard_records(self.files, path, without)


def shard_records(
    files: Location | HubFiles, path: str, without: Collection[str] = ()
) -> Iterator[Record]:
    import pyarrow as pa

    try:
        with files.open(path) as file:
            yield from parquet_records(file, without)
    except (OSError, pa.ArrowException) as error:
        raise LongneedleError(
            f"Cannot read {path} of {files}: {brief(error)}. Build or fetch it again."
        ) from None


def parquet_records(file: Any, without: Collection[str] = ()) -> Iterator[Record]:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file, pre_buffer=False)
    columns = [name for name in parquet.schema_arrow.names if name not in without]
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        batch_size = max(_READ_BYTES * group.num_rows // max(group.total_byte_size, 1), 1)
        for batch in parquet.iter_batches(batch_size, [number], columns, use_threads=False):
            yield from batch.to_pylist()
