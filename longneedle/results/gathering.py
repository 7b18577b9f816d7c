"""Several models' results, from whatever a user gives `report`."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from longneedle.building.variants import with_variant
from longneedle.core.errors import LongneedleError, some, unknown
from longneedle.core.rows import RowId
from longneedle.results.datasets import open_dataset
from longneedle.results.excerpts import excerpts_from
from longneedle.results.joined_folders import JoinedFolders, add_to_its_model, find_run_folder
from longneedle.results.loading import results_of_replies, results_of_run
from longneedle.results.predictions import read_predictions
from longneedle.results.run_folder import SharedRows
from longneedle.results.scored_run import Models, ScoredRun
from longneedle.store.reading import StoredDataset

Named = tuple[str | None, Any]  # What the user gave, and their name for it.


class Gathered(NamedTuple):
    models: Models
    model_of_path: dict[str, str]  # A model's name, by that of the folder or file it came from.

    def baseline_named(self, name: str | None) -> str | None:
        """A baseline is named as its model, as its folder or file, or as a variant of a sweep."""
        known = list(self.models)
        for model, run in self.models.items():
            variants = [variant for own in run.variants.values() for variant in own]
            known += [with_variant(model, variant.values) for variant in variants]
            known += [variant.label for variant in variants if variant.label]
        if name is None or name in known:
            return name
        path_name = Path(name).name
        if path_name not in self.model_of_path:
            raise unknown("baseline", str(name), dict.fromkeys([*known, *self.model_of_path]))
        return self.model_of_path[path_name]


def gather_results(
    given: Any, dataset: Any, configs: str | Sequence[str] | None = None, same_model: bool = False
) -> Gathered:
    """`given` is one, a list, or a dict by name, of results, run folders or prediction files."""
    if isinstance(given, str | os.PathLike | ScoredRun):
        given = [given]
    if isinstance(given, Mapping):
        named = list(given.items())
    else:
        named = [(None, item) for item in given]
    if not named:
        raise LongneedleError("There is nothing to report on. Give results or run folders.")
    stored = None
    if dataset is not None:
        stored = open_dataset(dataset)

    models: dict[str, ScoredRun] = {}
    model_of_path: dict[str, str] = {}
    shared_rows: SharedRows = {}
    items = _with_folders_joined(named, same_model)
    paths = [item for _, item in items if not isinstance(item, ScoredRun | JoinedFolders)]
    from_files = _read_predictions(paths, stored, configs)
    for name, item in items:
        if isinstance(item, ScoredRun):
            run = item
            origin = str(len(models) + 1)
        elif isinstance(item, JoinedFolders):
            run = _read_folders(item, stored, shared_rows)
            origin = item.name
        else:
            run = from_files[item]
            origin = Path(item).name
        name = name or run.model
        while name in models:
            name += f" ({origin})"
        models[name] = run
        if not isinstance(item, ScoredRun):
            model_of_path.setdefault(origin, name)
    return Gathered(models, model_of_path)


def _with_folders_joined(named: list[Named], same_model: bool) -> list[Named]:
    """Folders that the user has named apart stay apart."""
    items: list[Named] = []
    unnamed: list[JoinedFolders] = []
    paths = [Path(item).resolve() for _, item in named if not isinstance(item, ScoredRun)]
    for name, item in named:
        folder = None if isinstance(item, ScoredRun) else find_run_folder(item)
        if folder is None:
            items.append((name, item))
        elif name:
            items.append((name, JoinedFolders(folder, Path(item).name)))
        elif not add_to_its_model(unnamed, folder, same_model):
            unnamed.append(JoinedFolders(folder, Path(item).name))
            items.append((name, unnamed[-1]))
        if folder and folder.against.exists() and folder.against.path.resolve() not in paths:
            items.append((None, JoinedFolders(folder.against, folder.against.path.name)))
    return items


def _read_folders(
    folders: JoinedFolders, dataset: StoredDataset | None, shared_rows: SharedRows
) -> ScoredRun:
    run = results_of_run(folders, shared_rows=shared_rows)
    run.drop_reply_texts()
    if dataset and not any(folders.excerpts()):  # A folder of format 1 has none.
        run.excerpts = partial(excerpts_from, dataset)
    return run


def _read_predictions(
    paths: Sequence[Any], dataset: StoredDataset | None, configs: str | Sequence[str] | None
) -> dict[Any, ScoredRun]:
    """The results of each file. A file does not tell which rows were asked for, and `configs` does.

    By default they are all the configs of each suite that the file has a row of, since a config
    that a model failed on whole must not drop out of its score.
    """
    if configs and not paths:
        raise LongneedleError("`configs=` is for files of predictions. A run knows its own.")
    results: dict[Any, ScoredRun] = {}
    for path in paths:
        if dataset is None:
            raise LongneedleError(
                f"{path} is not a run folder. For a file of predictions, add `dataset=`."
            )
        read = read_predictions(path)
        named = {RowId.parse(row_id).config for row_id in read.replies}
        entries = dataset.select(configs or _of_the_same_suites(dataset, named))
        lacking = [config for config in entries if config not in named]
        if lacking and not configs:
            read.notes.append(
                f"There is no prediction for {some(lacking)}. If they were not asked for, name "
                "the others with `configs=`."
            )
        results[path] = results_of_replies(Path(path).stem, dataset, entries, read)
    return results


def _of_the_same_suites(dataset: StoredDataset, configs: set[str]) -> list[str]:
    entries = dataset.manifest.configs
    suites = {entry.recipe.suite for name, entry in entries.items() if name in configs}
    return [name for name, entry in entries.items() if entry.recipe.suite in suites]
