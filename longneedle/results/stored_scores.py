"""`scores.jsonl`: what a metric gave for each reply, so that no reply is scored twice."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from longneedle.core.errors import LongneedleError, brief
from longneedle.core.hashing import sha256
from longneedle.core.rows import BriefRow
from longneedle.scoring.metric import Metric
from longneedle.scoring.sequence_ratio import UpperBound

log = logging.getLogger("longneedle")

# An option's default may be any object. Such a one is covered by the metric's version.
_encode_options = json.JSONEncoder(skipkeys=True, default=lambda value: type(value).__name__).encode


class _Line(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    metric: str
    options: str  # As JSON, with the defaults filled in.
    version: str
    reply_sha256: str  # This covers the row's answers too.
    score: float
    is_bound: bool = False


class StoredScores:
    """The scores in one file, and new ones for it. With no file, they are only held in memory."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._unsaved: list[_Line] = []
        self._scores = {
            (line.id, line.metric, line.options, line.version, line.reply_sha256): _score_in(line)
            for line in _read_lines(file)
        }

    def score(
        self, row: BriefRow, metric: Metric, options: Mapping[str, Any], prediction: str
    ) -> float | None:
        """The stored score, or else a new one. It is None if this reply breaks the metric."""
        all_options = _encode_options({**metric.defaults, **options})
        checksum = sha256("\0".join([prediction, *row.answers]))[:16]
        key = (row.id, metric.name, all_options, metric.stored_version, checksum)
        if key in self._scores:
            return self._scores[key]
        score = _computed(row, metric, options, prediction)
        if score is not None:
            self._scores[key] = score
            self._unsaved.append(_Line(*key, float(score), isinstance(score, UpperBound)))
        return score

    def save(self) -> None:
        """Append the new scores. A folder that cannot be written to is still scored."""
        if self._file is None or not self._unsaved:
            return
        try:
            _append(self._file, msgspec.json.Encoder().encode_lines(self._unsaved))
        except OSError as error:
            log.warning(f"New scores are not kept in {self._file}: {error.strerror}.")
            self._file = None
        self._unsaved = []


def _computed(
    row: BriefRow, metric: Metric, options: Mapping[str, Any], prediction: str
) -> float | None:
    """A row on which even the gold reply cannot be scored is an error."""
    try:
        return metric.score(prediction, row.answers, options)
    except Exception:  # A reply can be anything, and a metric can be anyone's.
        try:
            metric.score(metric.gold_reply(row.answers), row.answers, options)
        except (TypeError, ValueError, IndexError) as error:
            raise LongneedleError(f"Cannot score {row.id}: {brief(error)}.") from None
        return None


def _score_in(line: _Line) -> float:
    if line.is_bound:
        return UpperBound(line.score)
    return line.score


def _read_lines(file: Path | None) -> Iterator[_Line]:
    if file is None or not file.exists():
        return
    decoder = msgspec.json.Decoder(_Line)
    with file.open("rb") as lines:
        for line in lines:
            try:
                yield decoder.decode(line)
            except ValueError:  # A kill left half a line, whose reply is scored again.
                continue


def _append(file: Path, lines: bytes) -> None:
    with file.open("a+b") as opened:
        if opened.tell():
            opened.seek(-1, os.SEEK_END)
            if opened.read(1) != b"\n":
                lines = b"\n" + lines
        opened.write(lines)
