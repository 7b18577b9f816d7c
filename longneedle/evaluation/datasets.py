"""What can be run and scored: our datasets, and a benchmark's own where its suite reads that."""

import os
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from longneedle.building.registry import SUITES
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, brief
from longneedle.core.hashing import sha256
from longneedle.core.options import Recipe
from longneedle.evaluation.memory import DatasetInMemory
from longneedle.sources.licences import UNSTATED, SourceRecord
from longneedle.store.hub import HubFiles
from longneedle.store.manifest import Entry, Manifest
from longneedle.store.reading import NoManifest, StoredDataset


def open_dataset(address: Any) -> StoredDataset:
    if not isinstance(address, str | os.PathLike):
        return DatasetInMemory(address)
    try:
        return StoredDataset(address)
    except NoManifest as error:
        files = error.files
        names = (
            files.listing if isinstance(files, HubFiles) else files.names() + files.names("data")
        )
        if not any(name.endswith(".parquet") for name in names):
            raise
        return _UpstreamDataset(error)


class _UpstreamDataset(StoredDataset):
    """Each split is a config, and a row's id is its split and number."""

    def __init__(self, missing: NoManifest) -> None:
        import datasets

        self.files = files = missing.files
        try:
            if isinstance(files, HubFiles):
                splits = datasets.load_dataset(files.repository, revision=files.commit)
            else:
                splits = datasets.load_dataset(files.root)
        except Exception as error:  # `datasets` has many, for a folder of another kind.
            raise LongneedleError(
                f"{missing} Nor can `datasets` read it: {brief(error)}."
            ) from None
        for suite in map(SUITES.get, SUITES.names()):
            if (form := suite.upstream_form) and all(
                name in form.splits and set(form.columns) <= set(split.column_names)
                for name, split in splits.items()
            ):
                break
        else:
            raise missing
        self._form, self._splits = form, splits.select_columns(list(form.columns))
        if drawn := "images" in form.columns:
            undecoded = datasets.List(datasets.Image(decode=False))
            self._splits = self._splits.cast_column("images", undecoded)
        recipes = [Recipe(suite.name, str(split), images=drawn) for split in splits]
        self.manifest = Manifest(configs={each.config: self._entry(each) for each in recipes})

    def _entry(self, recipe: Recipe) -> Entry:
        records = list(self.records(recipe.config, self._form.long_columns))
        return Entry(
            recipe=recipe,
            generator_version=0,
            tokenizer=None,
            sources={"rows": SourceRecord("user", UNSTATED)},
            length_basis=None,
            slack=0,
            splits={recipe.config: len(records)},
            rows=len(records),
            content_hash=sha256(msgspec.json.encode(records)),
            columns=dict.fromkeys(self._form.long_columns, "large_string"),
            clues={},
        )

    def records(self, config: str, without: Collection[str] = ()) -> Iterator[Record]:
        dropped = [name for name in self._form.long_columns if name in without]
        for number, record in enumerate(self._splits[config].remove_columns(dropped)):
            yield self._form.convert(config, number, record)
