"""What can be run and scored: our datasets, and VTCBench-Wild in upstream's own form."""

import os
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from longneedle.errors import LongneedleError, brief
from longneedle.options import Recipe
from longneedle.rows import Row, sha256
from longneedle.sources.licences import UNSTATED, SourceRecord
from longneedle.store.hub import HubFiles
from longneedle.store.manifest import Entry, Manifest
from longneedle.store.reading import NoManifest, StoredDataset
from longneedle.suites.vtcbench import wild

HEAVY_COLUMNS = ("messages", "images", "_context", "segments")


def open_dataset(address: str | os.PathLike[str]) -> StoredDataset:
    try:
        return StoredDataset(address)
    except NoManifest as error:
        files = error.files
        names = (
            files.listing if isinstance(files, HubFiles) else files.names() + files.names("data")
        )
        if not any(name.endswith(".parquet") for name in names):
            raise
        return _UpstreamWild(error)


class _UpstreamWild(StoredDataset):
    """Each split is a config, and a row's id is its split and number."""

    def __init__(self, missing: NoManifest) -> None:
        import datasets

        self.files = files = missing.files
        try:
            if isinstance(files, HubFiles):
                splits = datasets.load_dataset(files.repository, revision=files.commit)
            else:
                splits = datasets.load_dataset(files.root)
            splits = splits.select_columns(wild.UPSTREAM_COLUMNS)
            self._splits = splits.cast_column("images", datasets.List(datasets.Image(decode=False)))
        except Exception as error:  # `datasets` has many, for a folder of another kind.
            raise LongneedleError(f"{missing} Nor is it VTCBench-Wild: {brief(error)}.") from None
        if not self._splits.keys() <= wild.SPLITS.keys():
            raise missing
        self.manifest = Manifest(configs={str(name): self._entry(name) for name in self._splits})

    def _entry(self, split: str) -> Entry:
        rows = list(self.rows(split, HEAVY_COLUMNS))
        return Entry(
            recipe=Recipe(wild.SUITE.name, split, images=True),
            generator_version=0,
            tokenizer=None,
            sources={"rows": SourceRecord("user", UNSTATED)},
            length_basis=None,
            slack=0,
            splits={split: len(rows)},
            rows=len(rows),
            content_hash=sha256(msgspec.json.encode(rows)),
            columns={},
            clues={},
        )

    def rows(self, config: str, without: Collection[str] = ()) -> Iterator[Row]:
        dropped = {"images", "_context"}.intersection(without)
        records: Any = self._splits[config].remove_columns(list(dropped))
        for number, record in enumerate(records):
            yield wild.row_of_upstream(str(config), number, record)
