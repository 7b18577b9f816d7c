"""Scoring replies against a dataset: each row by its own metric, each suite by its own rule."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from longneedle.authoring.suite import plain_summary
from longneedle.building.registry import SUITES, cluster_of
from longneedle.core.errors import LongneedleError, brief, some
from longneedle.core.rows import BriefRow, RowId, ScoredRow
from longneedle.evaluation.datasets import open_dataset
from longneedle.evaluation.predictions import Predictions, read_ids, read_replies
from longneedle.evaluation.requests import Reply
from longneedle.evaluation.run_folder import RunFolder
from longneedle.render.drawn_rows import Drawing, drawing_of
from longneedle.scoring.aggregate import Curve, Figure, Summary, grouped, mean, points_by
from longneedle.scoring.metric import METRICS
from longneedle.sources.licences import SourceRecord
from longneedle.store.manifest import Entry, signature, sources_of
from longneedle.store.reading import StoredDataset

_STATUS_NOTES = {
    "missing": "have no prediction, and count as 0",
    "too_long": "were refused by the server as too long, and count as 0",
    "failed": "failed, and count as 0; running again retries them",
    "cut_off": "were cut off at the reply budget, and are scored as they stand",
}
_SUSPICIOUS_SHARE = 0.7  # Tokenizers seldom differ by more than this on the same text.


@dataclass(frozen=True)
class Scored:
    """Scored rows, and the configs they are of."""

    rows: list[ScoredRow]
    entries: Mapping[str, Entry]
    remarks: list[str]

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        summaries = {}
        for name, rows in grouped(self.rows, lambda row: row.suite).items():
            if suite := SUITES.find(name):
                summary = suite.summary_of(rows)
            else:
                summary = plain_summary(rows)
                summary.notes.append(f"{name} is not installed, so its own figures are missing.")
            summaries[name] = summary
            if drawn := [row for row in rows if drawing_of(row)]:
                sizes = points_by(drawn, lambda row: round(row.columns(Drawing).style.font_size))
                ratios = points_by(
                    drawn, lambda row: round(2 * row.columns(Drawing).compression_ratio) / 2
                )
                summary.curves.append(Curve("score by font size", sizes, log_axis=False))
                summary.curves.append(Curve("score by compression ratio", ratios, log_axis=False))
            if 0 < len(drawn) < len(rows):
                summary.notes.append("These figures mix text rows and drawn rows.")
        return summaries

    def statuses(self) -> Counter[str]:
        return Counter(row.status for row in self.rows)

    def notes(self) -> list[str]:
        counts = self.statuses()
        notes = self.remarks + [
            f"{counts[status]:,} of {len(self.rows):,} rows {text}."
            for status, text in _STATUS_NOTES.items()
            if counts[status]
        ]
        if detail := next((r.detail for r in self.rows if r.status == "failed"), None):
            notes.append(f"The first failure: {detail!r}")
        return notes

    def signature(self) -> str:
        return signature(list(self.entries.values()))

    def sources(self) -> list[tuple[str, SourceRecord]]:
        return sources_of(self.entries.values())

    def reasons_not_comparable(self) -> list[str]:
        entries = self.entries.values()
        return list(
            dict.fromkeys(why for entry in entries for why in entry.reasons_not_comparable())
        )

    def config_means(self) -> list[Figure]:
        by_config = grouped(self.rows, lambda row: row.config)
        return [mean(name, by_config[name]) for name in self.entries if name in by_config]

    def as_dict(self) -> dict[str, Any]:
        overall = mean("all rows", self.rows)
        result = {
            "score": overall.score,
            "low": overall.low,
            "high": overall.high,
            "rows": overall.rows,
            "missing": self.statuses()["missing"],
            "statuses": self.statuses(),
            "signature": self.signature(),
            "notes": self.notes(),
            "configs": {figure.label: figure for figure in self.config_means()},
            "suites": self.summaries,
        }
        return msgspec.to_builtins(result)


def score_row(row: BriefRow, prediction: str) -> float:
    try:
        return METRICS.get(row.metric).score(prediction, row.answers, row.metric_options)
    except (TypeError, ValueError) as error:
        raise LongneedleError(f"Cannot score {row.id}: {brief(error)}.") from None


def _scored(
    rows: list[BriefRow],
    entries: Mapping[str, Entry],
    replies: Mapping[str, Reply],
    remarks: list[str],
    excluded: Collection[str],
) -> Scored:
    kept = [row for row in rows if row.id not in excluded]
    if not kept:
        raise LongneedleError("No row is left to score. Check the configs and --exclude.")
    if len(kept) < len(rows):
        remarks.append(f"{len(rows) - len(kept):,} rows are excluded.")
    scored = []
    for row in kept:
        reply = replies.get(row.id) or Reply(row.id, "", "missing")
        fields: dict[str, Any] = msgspec.structs.asdict(row) | {"cluster": cluster_of(row)}
        outcome: dict[str, Any] = {
            "prediction": reply.prediction,
            "status": reply.status,
            "detail": reply.detail,
        }
        scored.append(ScoredRow(**fields | outcome, score=score_row(row, reply.prediction)))
    return Scored(scored, entries, remarks)


def score_replies(
    stored: StoredDataset,
    entries: Mapping[str, Entry],
    replies: Mapping[str, Reply],
    excluded: Collection[str] = (),
) -> Scored:
    rows = [row for name in entries for row in stored.brief_rows(name)]
    ids = {row.id for row in rows}
    others = stored.manifest.configs.keys() - entries.keys()
    for what, keys in (("predictions", replies), ("excluded ids", excluded)):
        if unknown := [k for k in keys if k not in ids and RowId.parse(k).config not in others]:
            raise LongneedleError(
                f"Unknown ids in the {what}: {some([repr(key[:100]) for key in unknown])}. "
                f"Ids are the dataset's `id` column, such as {rows[0].id!r}."
            )
    strays = len(replies.keys() - ids)
    remarks = [f"{strays:,} predictions are for other configs, and unused."] if strays else []
    return _scored(rows, entries, replies, remarks, excluded)


def score_run(
    folder: RunFolder, entries: Mapping[str, Entry] | None = None, excluded: Collection[str] = ()
) -> Scored:
    """The rows that a run chose, of all its configs or of `entries`."""
    run, replies = folder.run(), folder.replies()
    entries = entries or run.configs
    for name, entry in entries.items():
        if name not in run.configs or run.configs[name].content_hash != entry.content_hash:
            raise LongneedleError(f"{folder.path} was not run on these rows of {name}.")
    rows = [row for row in folder.rows() if row.config in entries]
    remarks = []
    if len(rows) < (total := sum(entry.rows for entry in entries.values())):
        remarks.append(f"The run is limited to {len(rows):,} of {total:,} rows.")
    if run.request.text_only:
        remarks.append("The run sent text only.")
        rows = [msgspec.structs.replace(row, extra=row.extra | {"style": None}) for row in rows]
    counts = [
        (replies[row.id].prompt_tokens or row.n_tokens, row.n_tokens)
        for row in rows
        if row.id in replies and row.n_tokens and not drawing_of(row)
    ]
    if short := [(seen, sent) for seen, sent in counts if seen < _SUSPICIOUS_SHARE * sent]:
        remarks.append(
            f"In {len(short):,} rows the server counted far fewer prompt tokens than were sent "
            f"({short[-1][0]:,} of {short[-1][1]:,} in one): it may be truncating them."
        )
    return _scored(rows, entries, replies, remarks, excluded)


def score(
    dataset: str | os.PathLike[str],
    config: str | Sequence[str],
    predictions: Predictions,
    *,
    exclude: str | os.PathLike[str] | Iterable[str] = (),
) -> dict[str, Any]:
    """Score predictions for one or more configs (names or globs), as `score --json` prints them.

    `predictions` is a JSONL or CSV file, a run folder, a dict from id to reply, or records of `id`
    and `prediction`. `exclude` is a list of ids to leave out, or a file with one a line.
    """
    stored, excluded = open_dataset(dataset), dict.fromkeys(read_ids(exclude))
    entries = stored.select(config)
    if isinstance(predictions, str | os.PathLike) and RunFolder(predictions).exists():
        return score_run(RunFolder(predictions), entries, excluded).as_dict()
    return score_replies(stored, entries, read_replies(predictions), excluded).as_dict()
