"""`score`: predictions or a run folder, against a dataset's rows."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, cast

from longneedle.core.errors import LongneedleError, some
from longneedle.results.datasets import open_dataset
from longneedle.results.joined_folders import JoinedFolders, find_run_folder
from longneedle.results.loading import results_of_replies, results_of_run
from longneedle.results.predictions import Predictions, read_ids, read_predictions
from longneedle.results.results import Results
from longneedle.results.usage import Prices, price_of

RunFolders = Sequence[str | os.PathLike[str]]


def score(
    dataset: Any,
    config: str | Sequence[str],
    predictions: Predictions | RunFolders,
    *,
    exclude: str | os.PathLike[str] | Iterable[str] = (),
    price: Prices | None = None,
    same_model: bool = False,
) -> dict[str, Any]:
    """Score a model's predictions.

    Args:
        dataset: A folder, a URL, a Hub id or a `datasets.Dataset`.
        config: The configs to score: a name, a glob or a list of them.
        predictions: A JSONL, JSON, CSV, xlsx or Parquet file, a run folder, a dict from id to
            reply, or records of `id` and `prediction`. A null prediction is unanswered. A list
            of one model's run folders counts as one run.
        exclude: Ids to leave out, as a list or as a file with one on each line.
        price: Of a million prompt, reply and cached tokens. The default is the run's own.
        same_model: Join the run folders, though nothing shows that they are of one model.

    Returns:
        What `longneedle score --json` prints. The figure to quote is
        `result["suites"][name]["headline"]`, and docs/reference/scores.md has the rest.

    Raises:
        LongneedleError: If an id is not the dataset's, or has two replies.
    """
    checked_price = price_of(price)
    results = score_as_results(dataset, config, predictions, exclude, same_model)
    return results.priced(checked_price).summary


def score_as_results(
    dataset: Any,
    configs: str | Sequence[str],
    predictions: Predictions | RunFolders,
    exclude: str | os.PathLike[str] | Iterable[str],
    same_model: bool = False,
) -> Results:
    stored = open_dataset(dataset)
    excluded = dict.fromkeys(read_ids(exclude))
    entries = stored.select(configs)
    folders = _run_folders(predictions, same_model)
    if folders is None:
        read = read_predictions(cast(Predictions, predictions))
        return results_of_replies("", stored, entries, read, excluded)
    run_configs = folders.record().configs
    not_run = [name for name in entries if name not in run_configs]
    if not_run:
        paths = some([str(folder.path) for folder in folders.folders])
        raise LongneedleError(f"{paths} was not run on these rows of {some(not_run)}.")
    folders.check_same_rows(stored, entries)
    return results_of_run(folders, list(entries), excluded=excluded, dataset=stored)


def _run_folders(given: Predictions | RunFolders, same_model: bool) -> JoinedFolders | None:
    """None if `given` is neither a run folder nor a list of them."""
    paths: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        return None
    folders = list(filter(None, map(find_run_folder, paths)))
    if not folders:
        return None
    for path in paths:
        if find_run_folder(path) is None:
            raise LongneedleError(f"{path} is not a run folder. Only run folders can be joined.")
    joined = JoinedFolders(folders[0])
    for folder in folders[1:]:
        reason = joined.why_not_to_join(folder, same_model)
        if reason:
            raise LongneedleError(
                f"Score each folder alone, since they are not shown to be one model's runs over "
                f"different rows: {reason}."
            )
        joined.folders.append(folder)
    return joined
