"""Results from a run folder, or from predictions and their dataset."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import msgspec

from longneedle.core.errors import LongneedleError, some
from longneedle.core.rows import BriefRow, RowId, ScoredRow
from longneedle.models.asking import Asking
from longneedle.models.base import Reply, missing_reply
from longneedle.render.drawn_rows import as_text_row
from longneedle.results.conditions import Conditions
from longneedle.results.excerpts import Excerpt, excerpts_from
from longneedle.results.joined_folders import JoinedFolders
from longneedle.results.needle_pages import NeedlePage, pages_from
from longneedle.results.predictions import ReadPredictions
from longneedle.results.results import Results
from longneedle.results.row_scores import score_row
from longneedle.results.run_folder import RunFolder, SharedRows, rebuilt_configs
from longneedle.results.stored_scores import StoredScores
from longneedle.results.usage import usage_of
from longneedle.store.manifest import Entry
from longneedle.store.reading import StoredDataset

_OfARow = TypeVar("_OfARow", Excerpt, NeedlePage)


def results_of_run(
    folders: JoinedFolders,
    configs: Sequence[str] | None = None,
    *,
    excluded: Collection[str] = (),
    shared_rows: SharedRows | None = None,
    dataset: StoredDataset | None = None,
) -> Results:
    """Score the rows that a run chose, of all its configs or of `configs`.

    With a `dataset`, each row is scored by the metric and options that it has there now.
    """
    record = folders.record()
    entries = {name: record.configs[name] for name in configs or record.configs}
    rows = [row for row in folders.rows(shared_rows) if row.config in entries]
    if dataset:
        rows = _with_metrics_of(dataset, entries, rows)
    found = folders.replies_with_folders()
    replies = {row_id: reply for row_id, (reply, _) in found.items()}
    remarks = record.remarks()
    built = sum(entry.rows for entry in entries.values())
    if len(rows) < built and not record.is_probe:
        remarks.append(f"The run is limited to {len(rows):,} of {built:,} rows.")
    if record.asking.text_only:
        remarks.append("The run sent text only.")
        rows = list(map(as_text_row, rows))
    rows = _without_excluded(rows, excluded, remarks)
    return Results(
        model=record.model_name,
        rows=_scored_in_folders(rows, found),
        entries=entries,
        remarks=remarks + _advice(rows, replies),
        replies=folders.each_reply,
        excerpts=lambda wanted: _among(folders.excerpts(), wanted),
        needle_pages=folders.needle_pages,
        probe=record.findings,
        conditions=Conditions.of_run(record),
        usage=usage_of(rows, replies, record.asking),
        price=record.price,
        timed_out=_any_timed_out(rows, replies),
    )


def results_of_replies(
    model: str,
    dataset: StoredDataset,
    entries: Mapping[str, Entry],
    predictions: ReadPredictions,
    excluded: Collection[str] = (),
) -> Results:
    """Score every row of the configs `entries`. A row with no reply is `missing`."""
    replies = predictions.replies
    rows = [row for name in entries for row in dataset.brief_rows(name)]
    other_configs = dataset.manifest.configs.keys() - entries.keys()
    _check_known("predictions", replies, rows, other_configs)
    _check_known("excluded ids", excluded, rows, other_configs)
    remarks = list(predictions.notes)
    unused = len(replies.keys() - {row.id for row in rows})
    if unused:
        remarks.append(f"{unused:,} predictions are for other configs, and unused.")
    rows = _without_excluded(rows, excluded, remarks)
    scores = StoredScores()
    return Results(
        model=model,
        rows=[score_row(row, replies.get(row.id) or missing_reply(row.id), scores) for row in rows],
        entries=entries,
        remarks=remarks + _advice(rows, replies),
        replies=replies.values,
        excerpts=partial(excerpts_from, dataset),
        needle_pages=partial(pages_from, dataset),
        usage=usage_of(rows, replies, Asking()),
        timed_out=_any_timed_out(rows, replies),
    )


def held_in_memory(results: Results) -> Results:
    """A copy that outlives its folder, and does not change when the folder does."""
    replies = list(results.replies())
    ids = {row.id for row in results.rows}
    return replace(
        results,
        replies=replies.copy,
        excerpts=partial(_among, list(results.excerpts(ids))),
        needle_pages=partial(_among, list(results.needle_pages(ids))),
    )


def _among(items: Iterable[_OfARow], wanted: set[str]) -> Iterator[_OfARow]:
    return (item for item in items if item.id in wanted)


def _check_known(
    what: str, ids: Iterable[str], rows: Sequence[BriefRow], other_configs: Collection[str]
) -> None:
    known = {row.id for row in rows}
    unknown = [
        repr(row_id[:100])
        for row_id in ids
        if row_id not in known and RowId.parse(row_id).config not in other_configs
    ]
    if unknown:
        raise LongneedleError(
            f"Unknown ids in the {what}: {some(unknown)}. Ids are the dataset's `id` column, such "
            f"as {rows[0].id!r}."
        )


def _without_excluded(
    rows: Sequence[BriefRow], excluded: Collection[str], remarks: list[str]
) -> list[BriefRow]:
    """The rows that are left. A remark is added if any is excluded."""
    kept = [row for row in rows if row.id not in excluded]
    if not kept:
        raise LongneedleError("No row is left to score. Check the configs and `exclude=`.")
    if len(kept) < len(rows):
        remarks.append(f"{len(rows) - len(kept):,} rows are excluded.")
    return kept


def _with_metrics_of(
    dataset: StoredDataset, entries: Mapping[str, Entry], rows: Sequence[BriefRow]
) -> list[BriefRow]:
    rebuilt = rebuilt_configs(entries, dataset.manifest.configs)
    current = {row.id: row for config in rebuilt for row in dataset.brief_rows(config)}
    updated = []
    for row in rows:
        if row.id in current:
            now = current[row.id]
            row = msgspec.structs.replace(row, metric=now.metric, metric_kwargs=now.metric_kwargs)
        updated.append(row)
    return updated


def _scored_in_folders(
    rows: Sequence[BriefRow], found: Mapping[str, tuple[Reply, RunFolder]]
) -> list[ScoredRow]:
    """A score is read from the folder that holds its reply, and a new one is kept there."""
    folders = {folder for _, folder in found.values()}
    scores = {None: StoredScores()} | {folder: folder.scores() for folder in folders}
    scored = []
    try:
        for row in rows:
            reply, folder = found.get(row.id) or (missing_reply(row.id), None)
            scored.append(score_row(row, reply, scores[folder]))
    finally:
        for each in scores.values():
            each.save()
    return scored


def _advice(rows: Sequence[BriefRow], replies: Mapping[str, Reply]) -> list[str]:
    """Each piece of advice in the rows' replies, once."""
    pieces = dict.fromkeys(replies[row.id].advice for row in rows if row.id in replies)
    return list(filter(None, pieces))


def _any_timed_out(rows: Sequence[BriefRow], replies: Mapping[str, Reply]) -> bool:
    return any(replies[row.id].timed_out for row in rows if row.id in replies)
