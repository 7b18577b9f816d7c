"""What can be run and scored: our datasets, and a benchmark's own where its suite reads that."""

import os
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from longneedle.authoring.suite import UpstreamForm
from longneedle.building.registry import SUITES
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, brief
from longneedle.core.hashing import sha256
from longneedle.core.options import Recipe
from longneedle.results.memory import DatasetInMemory
from longneedle.sources.licences import UNSTATED, SourceRecord
from longneedle.store.hub import HubFiles
from longneedle.store.location import Location
from longneedle.store.manifest import Entry, Manifest
from longneedle.store.reading import NoManifest, StoredDataset


def open_dataset(address: Any) -> StoredDataset:
    """Open a folder, a URL, a Hub id or a `datasets.Dataset`."""
    if isinstance(address, StoredDataset):
        return address
    if not isinstance(address, str | os.PathLike):
        return DatasetInMemory(address)
    try:
        return StoredDataset(address)
    except NoManifest as error:
        if not _holds_parquet(error.files):
            raise
        return _UpstreamDataset(error)


def _holds_parquet(files: Location | HubFiles) -> bool:
    if isinstance(files, HubFiles):
        names = list(files.listing)
    else:
        names = files.names() + files.names("data")
    return any(name.endswith(".parquet") for name in names)


class _UpstreamDataset(StoredDataset):
    """A benchmark's own dataset. Each split is a config, and a row's id is its split and number."""

    def __init__(self, no_manifest: NoManifest) -> None:
        import datasets

        self.files = no_manifest.files
        splits = _load_splits(no_manifest)
        suite_name, self._form = _find_form(splits, no_manifest)
        self._splits = splits.select_columns(list(self._form.columns))
        is_drawn = "images" in self._form.columns
        if is_drawn:
            undecoded = datasets.List(datasets.Image(decode=False))
            self._splits = self._splits.cast_column("images", undecoded)
        recipes = [Recipe(suite_name, str(split), images=is_drawn) for split in splits]
        self.manifest = Manifest(configs={recipe.config: self._entry(recipe) for recipe in recipes})

    def _entry(self, recipe: Recipe) -> Entry:
        records = list(self.records(recipe.config, self._form.long_columns))
        entry = Entry.of_unknown_origin(
            recipe, dict.fromkeys(self._form.long_columns, "large_string")
        )
        return msgspec.structs.replace(
            entry,
            sources={"rows": SourceRecord("user", UNSTATED)},
            splits={recipe.config: len(records)},
            rows=len(records),
            content_hash=sha256(msgspec.json.encode(records)),
        )

    def records(self, config: str, without: Collection[str] = ()) -> Iterator[Record]:
        dropped = [name for name in self._form.long_columns if name in without]
        for number, record in enumerate(self._splits[config].remove_columns(dropped)):
            yield self._form.convert(config, number, record)


def _load_splits(no_manifest: NoManifest) -> Any:
    import datasets

    files = no_manifest.files
    try:
        if isinstance(files, HubFiles):
            return datasets.load_dataset(files.repository, revision=files.commit)
        return datasets.load_dataset(files.root)
    except Exception as error:  # `datasets` raises many kinds of error for a foreign folder.
        raise LongneedleError(
            f"{no_manifest} Nor can `datasets` read it: {brief(error)}."
        ) from None


def _find_form(splits: Any, no_manifest: NoManifest) -> tuple[str, UpstreamForm]:
    """The suite whose published dataset has these splits and columns, and its way to read them."""
    for name in SUITES.names():
        form = SUITES.get(name).upstream_form
        if form is None or not set(splits) <= set(form.splits):
            continue
        if all(set(form.columns) <= set(split.column_names) for split in splits.values()):
            return name, form
    raise no_manifest
