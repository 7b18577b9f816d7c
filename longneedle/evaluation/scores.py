"""Scoring replies against a dataset: each row by its own metric, each suite by its own rule."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from longneedle import scoring
from longneedle.errors import LongneedleError, brief, some
from longneedle.evaluation.predictions import Predictions, Reply, read_ids, read_replies
from longneedle.rows import Row
from longneedle.scoring.aggregate import Curve, Figure, Summary, grouped, mean, points_by
from longneedle.store.manifest import Entry, signature
from longneedle.store.reading import StoredDataset
from longneedle.suites import get_suite

HEAVY_COLUMNS = ("messages", "images", "_context", "segments")
STATUS_NOTES = {"missing": "have no prediction, and count as 0"}


@dataclass(frozen=True)
class Scored:
    """Rows with their `score`, `prediction` and `status`, and the configs they are of."""

    rows: list[Row]
    entries: Mapping[str, Entry]
    remarks: list[str]

    def summaries(self) -> dict[str, Summary]:
        summaries = {}
        for name, rows in grouped(self.rows, "suite").items():
            summary = summaries[name] = get_suite(name).summarize(rows)
            if drawn := [row for row in rows if "style" in row]:
                sizes = points_by(drawn, lambda row: round(row["style"]["font_size"]))
                ratios = points_by(drawn, lambda row: round(2 * row["compression_ratio"]) / 2)
                summary.curves.append(Curve("score by font size", sizes, log_axis=False))
                summary.curves.append(Curve("score by compression ratio", ratios, log_axis=False))
            if 0 < len(drawn) < len(rows):
                summary.notes.append("These figures mix text rows and drawn rows.")
        return summaries

    def statuses(self) -> Counter[str]:
        return Counter(row["status"] for row in self.rows)

    def notes(self) -> list[str]:
        counts = self.statuses()
        return self.remarks + [
            f"{counts[status]:,} of {len(self.rows):,} rows {text}."
            for status, text in STATUS_NOTES.items()
            if counts[status]
        ]

    def signature(self) -> str:
        return signature(list(self.entries.values()))

    def config_means(self) -> list[Figure]:
        by_config = grouped(self.rows, "config")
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
            "suites": self.summaries(),
        }
        return msgspec.to_builtins(result)


def score_row(row: Row, prediction: str) -> float:
    try:
        if row["metric"] not in scoring.__all__:
            raise ValueError(f"The metric {row['metric']!r} is unknown; upgrade longneedle")
        rule = getattr(scoring, row["metric"])
        return rule(prediction, row["answers"], **json.loads(row["metric_kwargs"]))
    except (TypeError, ValueError) as error:
        raise LongneedleError(f"Cannot score {row['id']}: {brief(error)}.") from None


def score_replies(
    stored: StoredDataset,
    entries: Mapping[str, Entry],
    replies: Mapping[str, Reply],
    excluded: Collection[str] = (),
) -> Scored:
    rows = [row for name in entries for row in stored.rows(name, without=HEAVY_COLUMNS)]
    ids = {row["id"] for row in rows}
    others = stored.manifest.configs.keys() - entries.keys()
    for what, keys in (("predictions", replies), ("excluded ids", excluded)):
        if unknown := [k for k in keys if k not in ids and k.partition("/")[0] not in others]:
            raise LongneedleError(
                f"Unknown ids in the {what}: {some([repr(key[:100]) for key in unknown])}. "
                f"Ids are the dataset's `id` column, such as {rows[0]['id']!r}."
            )
    remarks = []
    if strays := len(replies.keys() - ids):
        remarks.append(f"{strays:,} predictions are for other configs, and unused.")
    if left_out := ids.intersection(excluded):
        remarks.append(f"{len(left_out):,} rows are excluded.")
        if not (rows := [row for row in rows if row["id"] not in left_out]):
            raise LongneedleError("Every row is excluded. Exclude fewer.")
    for row in rows:
        reply = replies.get(row["id"], Reply("", "missing"))
        row |= {"prediction": reply.text, "status": reply.status}
        row["score"] = score_row(row, reply.text)
    return Scored(rows, entries, remarks)


def score(
    dataset: str | os.PathLike[str],
    config: str | Sequence[str],
    predictions: Predictions,
    *,
    exclude: str | os.PathLike[str] | Iterable[str] = (),
) -> dict[str, Any]:
    """Score predictions for one or more configs (names or globs), as `score --json` prints them.

    `predictions` is a JSONL or CSV file, a dict from id to reply, or records of `id` and
    `prediction`. `exclude` is a list of ids to leave out, or a file with one a line.
    """
    stored = StoredDataset(dataset)
    return score_replies(
        stored, stored.select(config), read_replies(predictions), read_ids(exclude)
    ).as_dict()
