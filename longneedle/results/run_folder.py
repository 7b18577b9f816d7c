"""Reading a run on disk: what was asked of which model, and each reply."""

import codecs
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from longneedle.building.registry import cluster_of
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, brief, some
from longneedle.core.hashing import sha256
from longneedle.core.rows import BriefRow, Row
from longneedle.models.base import Reply
from longneedle.render.style import DrawingSettings
from longneedle.results.excerpts import Excerpt, excerpt_of
from longneedle.results.needle_pages import NeedlePage
from longneedle.results.older_runs import (
    OLDER_FORMATS,
    format_of,
    upgraded_record,
    upgraded_replies,
)
from longneedle.results.row_scores import is_answer
from longneedle.results.run_record import RunRecord
from longneedle.results.same_model import Difference, first_difference
from longneedle.results.stored_scores import StoredScores
from longneedle.sources.json_values import checked, read_json
from longneedle.store.location import WORK_FOLDER, Location
from longneedle.store.manifest import Entry

RUN = "run.json"
ROWS = "rows.jsonl"
REPLIES = "replies.jsonl"
SCORES = "scores.jsonl"
EXCERPTS = "excerpts.jsonl"
PAGES = "pages"
NEW_FOLDER = "Give `out=` a new folder."
# Rows by the hash of their line, so that several runs on the same rows share them in memory.
SharedRows = dict[int, BriefRow]
RowsOf = Callable[[str], Iterable[Row]]  # It gives the rows of a config, without their images.


def row_content(row: BriefRow) -> tuple[object, ...]:
    """Equal for two rows that ask the same, as far as their short columns tell."""
    needles = [(needle.text, needle.start) for needle in row.needles]
    return row.n_tokens, row.max_new_tokens, row.context_span, *row.answers, *needles


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    @property
    def against(self) -> "RunFolder":
        """The folder of a probe's second model."""
        return RunFolder(self.path / "against")

    def exists(self) -> bool:
        return os.path.isfile(self.path / RUN)

    def has_older_format(self) -> bool:
        return self.exists() and format_of(self._stored_record()) in OLDER_FORMATS

    def record(self) -> RunRecord:
        stored = self._stored_record()
        if format_of(stored) in OLDER_FORMATS:
            stored = upgraded_record(stored)
        return checked(stored, RunRecord, self.path / RUN)

    def rows(self, shared: SharedRows | None = None) -> list[BriefRow]:
        """The rows that were chosen."""
        if shared is None:
            shared = {}
        rows = {}
        for line in self._lines(ROWS):
            key = hash(line)
            if key not in shared:
                row = BriefRow.from_record(self._decode(ROWS, line, Record))
                shared[key] = msgspec.structs.replace(row, cluster=cluster_of(row))
            rows[shared[key].id] = shared[key]
        return list(rows.values())

    def stored_replies(self) -> Iterator[Reply]:
        """Each line, in the folder's own format."""
        return (self._decode(REPLIES, line, Reply) for line in self._lines(REPLIES))

    def each_reply(self) -> Iterator[Reply]:
        """The replies one at a time, which takes less memory. An id's last one stands."""
        if self.has_older_format():
            return iter(self.replies().values())
        return self.stored_replies()

    def replies(self) -> dict[str, Reply]:
        """The last reply for each id."""
        replies = {reply.id: reply for reply in self.stored_replies()}
        if not self.has_older_format():
            return replies
        version = format_of(self._stored_record())
        return upgraded_replies(version, self.record(), self.rows(), replies)

    def scores(self) -> StoredScores:
        """Only a run upgrades a folder, so the scores of an older one are not kept."""
        if self.has_older_format():
            return StoredScores()
        return StoredScores(self.path / SCORES)

    def excerpts(self) -> Iterator[Excerpt]:
        return (self._decode(EXCERPTS, line, Excerpt) for line in self._lines(EXCERPTS))

    def needle_pages(self, wanted_ids: Iterable[str]) -> Iterator[NeedlePage]:
        if not (self.path / PAGES).is_dir():
            return
        for row_id in wanted_ids:
            name = page_file(row_id)
            if (self.path / name).is_file():
                yield self._decode(name, (self.path / name).read_bytes(), NeedlePage)

    def usable_replies(self, record: RunRecord, same_model: bool) -> dict[str, Reply]:
        """The replies that the run of `record` can go on from. Another's folder is refused."""
        if not self.exists():
            self.check_empty()
            return {}
        difference = first_difference(self.record(), record, same_model)
        if difference is None:
            return self.replies()
        if any(map(is_answer, self.each_reply())):
            raise self.refusal(difference)
        return {}

    def refusal(self, difference: Difference) -> LongneedleError:
        advice = NEW_FOLDER
        if difference.may_be_same_model:
            advice = (
                "Give `out=` a new folder or, if this is the same model, add `same_model=True`."
            )
        return LongneedleError(f"{self.path} is a run with {difference.text}. {advice}")

    def changed_ids(
        self, rows_of: RowsOf, entries: Mapping[str, Entry], ids: Collection[str]
    ) -> list[str]:
        """Those of `ids` that these configs no longer hold as the run had them."""
        old = self.record().configs
        rebuilt = rebuilt_configs(old, entries)
        if not rebuilt:
            return []
        had = {row.id: row for row in self.rows() if row.config in rebuilt and row.id in ids}
        # A folder of format 1 has no excerpts, and so no checksums.
        checksums = {excerpt.id: excerpt.prompt_sha256 for excerpt in self.excerpts()}
        for config in rebuilt:
            if _is_drawn_otherwise(old[config], entries[config]):
                continue
            for row in rows_of(config):
                if row.id not in had:
                    continue
                same_prompt = checksums.get(row.id) in (None, excerpt_of(row).prompt_sha256)
                if same_prompt and row_content(row) == row_content(had[row.id]):
                    del had[row.id]
        return list(had)

    def check_same_rows(
        self, rows_of: RowsOf, entries: Mapping[str, Entry], answered_ids: Collection[str]
    ) -> None:
        """A config may have grown, but a row that has a reply must still be there, unchanged."""
        changed = self.changed_ids(rows_of, entries, answered_ids)
        if changed:
            raise LongneedleError(
                f"{self.path} was run on other rows ({some(changed, 3)}), built with another seed, "
                f"tokenizer, setting or version. {NEW_FOLDER}"
            )

    def check_empty(self) -> None:
        names = set()
        if self.path.is_dir():
            names = set(Location(self.path).names())
        if self.path.is_file() or names - {WORK_FOLDER, ".DS_Store"}:
            raise LongneedleError(f"{self.path} holds other files. {NEW_FOLDER}")

    def _stored_record(self) -> Record:
        return read_json(self.path / RUN, Record)

    def _lines(self, name: str) -> Iterator[bytes]:
        path = self.path / name
        if not path.exists():
            return
        with path.open("rb") as file:
            for line in file:
                # A kill can leave half a line at the end. That row is simply asked again.
                if line.endswith(b"\n") and not line.isspace():
                    yield line.removeprefix(codecs.BOM_UTF8)

    def _decode(self, name: str, line: bytes, shape: Any) -> Any:
        try:
            return msgspec.json.decode(line, type=shape)
        except ValueError as error:
            raise LongneedleError(
                f"{self.path / name} is damaged: {brief(error)}. Remove that line."
            ) from None


def reported_names(replies: Iterable[Reply]) -> set[str]:
    """The models that a server said gave these replies."""
    return {reply.model for reply in replies if reply.model}


def page_file(row_id: str) -> str:
    return f"{PAGES}/{sha256(row_id)[:16]}.json"


def rebuilt_configs(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> list[str]:
    """The configs that are in both, with other content."""
    return [
        name for name in new if name in old and old[name].content_hash != new[name].content_hash
    ]


def _is_drawn_otherwise(old: Entry, new: Entry) -> bool:
    if not old.recipe.images:
        return False
    names = DrawingSettings.__struct_fields__
    return any(old.recipe.settings.get(name) != new.recipe.settings.get(name) for name in names)
