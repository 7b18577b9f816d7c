"""Writing a run folder, so that a kill at any moment loses no reply."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, BinaryIO

import msgspec

from longneedle.core.rows import BriefRow, ScoredRow
from longneedle.models.backend import Adaptation
from longneedle.models.base import Reply, final_ids
from longneedle.results.excerpts import Excerpt
from longneedle.results.needle_pages import NeedlePage
from longneedle.results.row_scores import score_row
from longneedle.results.run_folder import (
    EXCERPTS,
    REPLIES,
    ROWS,
    RUN,
    SCORES,
    RunFolder,
    page_file,
    rebuilt_configs,
)
from longneedle.results.run_record import RunRecord
from longneedle.results.stored_scores import StoredScores
from longneedle.store.location import Location
from longneedle.store.lock import locked

_encode_lines = msgspec.json.Encoder().encode_lines


class Recorder:
    """Appends to a run folder. Each line is on disk before the next request is taken.

    The folder is first written to when there is something new for it. So a run that asks nothing
    leaves it as it was, in whatever format it has.
    """

    def __init__(
        self,
        folder: RunFolder,
        record: RunRecord,
        rows: Sequence[BriefRow],
        settled_ids: Set[str],
        same_model: bool,
        stack: contextlib.ExitStack,
    ) -> None:
        self.folder = folder
        self.record = record
        self._scores = StoredScores(folder.path / SCORES)
        self._has_older_format = folder.has_older_format()
        self._location = Location(folder.path)
        self._stack = stack
        self._files: dict[str, BinaryIO] = {}
        self._held_back: list[tuple[str, object]] = []
        self._stored_replies = folder.usable_replies(record, same_model)
        self._stored_record = None
        earlier_rows = []
        if self._stored_replies:
            old = folder.record()
            rebuilt = rebuilt_configs(old.configs, record.configs)
            earlier_rows = _rows_to_keep(folder, rebuilt, self._stored_replies)
            self._stored_record = old
            self.record = _continued(old, record, self._stored_replies)
        to_ask = {row.id for row in rows} - settled_ids
        self.earlier_replies = _replies_to_keep(self._stored_replies, earlier_rows, to_ask)
        self.rows = {row.id: row for row in [*earlier_rows, *rows]}
        if len(self.rows) > len(earlier_rows) or self._record_has_news():
            self._open()

    def add_row(self, row: BriefRow) -> None:
        self._append(ROWS, row.to_record())

    def add_excerpt(self, excerpt: Excerpt) -> None:
        self._append(EXCERPTS, excerpt, is_news=False)

    def add_page(self, page: NeedlePage) -> None:
        self._location.write(page_file(page.id), msgspec.json.encode(page))

    def add_reply(self, reply: Reply) -> None:
        self._append(REPLIES, reply, is_news=reply != self._stored_replies.get(reply.id))

    def score(self, row: BriefRow, reply: Reply) -> ScoredRow:
        """Score a reply, and keep that score."""
        scored = score_row(row, reply, self._scores)
        if self._files or not self._has_older_format:
            self._scores.save()
        return scored

    def add_adaptations(self, adaptations: Iterable[Adaptation]) -> None:
        for note, field in adaptations:
            if note in self.record.notes:
                continue
            refused_fields = list(self.record.refused_fields)
            if field:
                refused_fields.append(field)
            self.update(notes=[*self.record.notes, note], refused_fields=refused_fields)

    def update(self, **fields: Any) -> None:
        """Change fields of `run.json`."""
        self.record = self.record.updated(**fields)
        if self._files:
            self._location.write(RUN, self.record.encode())
        elif self._record_has_news():
            self._open()

    def _record_has_news(self) -> bool:
        if self._stored_record is None:
            return True
        return _gist(self.record) != _gist(self._stored_record)

    def _append(self, name: str, value: object, is_news: bool = True) -> None:
        if not self._files and not is_news:
            self._held_back.append((name, value))
            return
        if not self._files:
            self._open()
        file = self._files[name]
        file.write(msgspec.json.encode(value) + b"\n")
        file.flush()

    def _open(self) -> None:
        """Write the folder anew, in the current format, and open its files for appending."""
        replies = self.earlier_replies
        excerpts = [excerpt for excerpt in self.folder.excerpts() if excerpt.id in replies]
        # Replies go first, so that a kill never leaves them under another model's name.
        if self.folder.exists():
            self._location.write(REPLIES, _encode_lines(replies.values()))
        self._location.write(RUN, self.record.encode())
        self._location.write(ROWS, _encode_lines(row.to_record() for row in self.rows.values()))
        self._location.write(EXCERPTS, _encode_lines(excerpts))
        for name in (ROWS, REPLIES, EXCERPTS):
            self._files[name] = self._stack.enter_context((self.folder.path / name).open("ab"))
        for name, value in self._held_back:
            self._append(name, value)


@contextlib.contextmanager
def recording(
    folder: RunFolder,
    record: RunRecord,
    rows: Sequence[BriefRow] = (),
    settled_ids: Set[str] = frozenset(),
    same_model: bool = False,
) -> Iterator[Recorder]:
    """Lock a folder, and open it for the replies to `rows`.

    Their earlier failures are dropped, but for those of `settled_ids`, which would only recur.
    """
    with locked(Location(folder.path), "run"), contextlib.ExitStack() as stack:
        yield Recorder(folder, record, rows, settled_ids, same_model, stack)


def drop_replies(folder: RunFolder, ids: Set[str]) -> None:
    """Forget the replies to rows that were replaced. The others stay as they are stored."""
    if not ids:
        return
    location = Location(folder.path)
    with locked(location, "run"):
        kept = [reply for reply in folder.stored_replies() if reply.id not in ids]
        for row_id in ids:
            location.remove(page_file(row_id))
        location.write(REPLIES, _encode_lines(kept))


def _gist(record: RunRecord) -> tuple[object, ...]:
    """What a run can change in a record. The rest follows from the model and the release."""
    configs = {name: (entry.content_hash, entry.reasons) for name, entry in record.configs.items()}
    return configs, record.notes, record.probe, record.price


def _continued(old: RunRecord, new: RunRecord, replies: Mapping[str, Reply]) -> RunRecord:
    earlier_decoding = old.earlier_decoding
    if "decoding" in old.unrecorded and any(reply.is_final for reply in replies.values()):
        earlier_decoding = new.ignored_decoding
    return new.updated(
        configs=old.configs | new.configs,
        notes=old.notes,
        refused_fields=old.refused_fields,
        earlier_decoding=earlier_decoding,
        probe=old.probe,
        price=new.price or old.price,
    )


def _rows_to_keep(
    folder: RunFolder, rebuilt: Sequence[str], replies: Mapping[str, Reply]
) -> list[BriefRow]:
    """Of a config that was rebuilt, only the rows with a final reply stay."""
    answered = final_ids(replies)
    return [row for row in folder.rows() if row.config not in rebuilt or row.id in answered]


def _replies_to_keep(
    replies: Mapping[str, Reply], earlier_rows: Sequence[BriefRow], to_ask: Set[str]
) -> dict[str, Reply]:
    """Final replies stay, and so do the failures of rows that this run does not ask again."""
    left_alone = {row.id for row in earlier_rows} - to_ask
    return {id_: reply for id_, reply in replies.items() if reply.is_final or id_ in left_alone}
