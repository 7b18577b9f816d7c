"""A run on disk: what was asked of which model, and each reply as it arrived."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec

from longneedle.building.registry import cluster_of
from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, brief, some
from longneedle.core.rows import BriefRow
from longneedle.evaluation.excerpts import Excerpt, excerpt_of
from longneedle.evaluation.judging import is_answer
from longneedle.models.base import Reply
from longneedle.render.style import DrawingSettings
from longneedle.sources.records import read_json
from longneedle.store.location import WORK_FOLDER, Location
from longneedle.store.lock import locked
from longneedle.store.manifest import Entry
from longneedle.store.reading import StoredDataset

RUN, ROWS, REPLIES, EXCERPTS = "run.json", "rows.jsonl", "replies.jsonl", "excerpts.jsonl"


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[1, 2] = 2
    request: dict[str, Any]  # The model's identity, and how rows are asked.
    configs: dict[str, Entry]
    notes: list[str] = []
    probe: dict[str, Any] | None = None


def row_identity(row: BriefRow) -> tuple[object, ...]:
    """Equal for two rows that ask the same, as far as their short columns tell."""
    needles = tuple((needle.text, needle.start) for needle in row.needles)
    return row.id, row.n_tokens, row.max_new_tokens, row.context_span, tuple(row.answers), needles


class Recorder:
    """Appends to an open run folder. Each line is on disk before the next request is taken."""

    def __init__(self, folder: "RunFolder", run: RunRecord, stack: contextlib.ExitStack) -> None:
        self.folder, self.run = folder, run
        self._files: dict[str, BinaryIO] = {
            name: stack.enter_context((folder.path / name).open("ab"))
            for name in (ROWS, REPLIES, EXCERPTS)
        }

    def add(self, name: str, value: object) -> None:
        self._files[name].write(msgspec.json.encode(value) + b"\n")
        self._files[name].flush()

    def update(self, **changes: Any) -> None:
        self.run = msgspec.structs.replace(self.run, **changes)
        text = msgspec.json.format(msgspec.json.encode(self.run), indent=1)
        Location(self.folder.path).write(RUN, text)


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def exists(self) -> bool:
        return (self.path / RUN).is_file()

    def run(self) -> RunRecord:
        return read_json(self.path / RUN, RunRecord)

    def _lines(self, name: str) -> Iterator[bytes]:
        if (self.path / name).exists():
            with (self.path / name).open("rb") as file:
                # A kill can leave half a line at the end; that row is simply asked again.
                whole = (line for line in file if line.endswith(b"\n") and not line.isspace())
                yield from (line.removeprefix(b"\xef\xbb\xbf") for line in whole)

    def _decoded(self, name: str, line: bytes, shape: Any) -> Any:
        try:
            return msgspec.json.decode(line, type=shape)
        except ValueError as error:
            raise LongneedleError(
                f"{self.path / name} is damaged: {brief(error)}. Remove that line."
            ) from None

    def rows(self, known: dict[int, BriefRow] | None = None) -> list[BriefRow]:
        """The rows that were chosen. `known` lets runs on the same rows share them in memory."""
        known = {} if known is None else known
        rows = {}
        for line in self._lines(ROWS):
            if (key := hash(line)) not in known:
                row = BriefRow.from_record(self._decoded(ROWS, line, Record))
                known[key] = msgspec.structs.replace(row, cluster=cluster_of(row))
            rows[known[key].id] = known[key]
        return list(rows.values())

    def each_reply(self) -> Iterator[Reply]:
        return (self._decoded(REPLIES, line, Reply) for line in self._lines(REPLIES))

    def replies(self) -> dict[str, Reply]:
        return {reply.id: reply for reply in self.each_reply()}

    def excerpts(self) -> Iterator[Excerpt]:
        return (self._decoded(EXCERPTS, line, Excerpt) for line in self._lines(EXCERPTS))

    def kept_replies(self, request: Mapping[str, Any]) -> dict[str, Reply]:
        """The replies that a run with these settings can use. A foreign folder is refused."""
        if not self.exists():
            names = Location(self.path).names() if self.path.is_dir() else []
            if self.path.is_file() or set(names) - {WORK_FOLDER, ".DS_Store"}:
                raise LongneedleError(f"{self.path} holds other files. Give --out a new folder.")
            return {}
        old = self.run().request
        for name in dict.fromkeys([*old, *request]):
            if (old.get(name) or None) != (request.get(name) or None):
                if not any(map(is_answer, self.each_reply())):
                    return {}
                raise LongneedleError(
                    f"{self.path} is a run with {name}={old.get(name)!r}. Give --out a new folder."
                )
        return self.replies()

    def check_same_rows(
        self, dataset: StoredDataset, entries: Mapping[str, Entry], answered: Iterable[str]
    ) -> None:
        """A config may have grown, but a row that has a reply must still be the same row."""
        old, answered = self.run().configs, set(answered)
        changed = [
            n for n in entries if n in old and old[n].content_hash != entries[n].content_hash
        ]
        if not changed:
            return
        identities = {row.id: row_identity(row) for row in self.rows() if row.id in answered}
        checksums = {excerpt.id: excerpt.prompt_sha256 for excerpt in self.excerpts()}
        if other := [
            row.id
            for name in changed
            for row in dataset.rows(name, without=["images"])
            if row.id in identities
            and (
                row_identity(row) != identities[row.id]
                or checksums.get(row.id) not in (None, excerpt_of(row).prompt_sha256)
            )
        ] or [n for n in changed if old[n].recipe.images and _style(old[n]) != _style(entries[n])]:
            raise LongneedleError(
                f"{self.path} was run on other rows with the same ids ({some(other, 3)}), built "
                "with another seed, tokenizer, setting or version. Give --out a new folder."
            )

    @contextlib.contextmanager
    def recording(
        self, run: RunRecord, rows: Sequence[BriefRow]
    ) -> Iterator[tuple[dict[str, Reply], Recorder]]:
        """The replies so far, and a way to add more. Failures of `rows` are dropped."""
        location, encode = Location(self.path), msgspec.json.Encoder().encode_lines
        with locked(location, "run"), contextlib.ExitStack() as stack:
            replies, asked = self.kept_replies(run.request), {row.id: row for row in rows}
            old = self.run() if self.exists() else run
            # Of a config that was rebuilt, only the rows with a final reply stay.
            rebuilt = {
                n
                for n, e in run.configs.items()
                if old.configs.get(n, e).content_hash != e.content_hash
            }
            final = {key for key, reply in replies.items() if reply.is_final}
            every = {
                r.id: r
                for r in self.rows()
                if replies and (r.config not in rebuilt or r.id in final)
            }
            kept = {
                k: r for k, r in replies.items() if k in final or (k in every and k not in asked)
            }
            excerpts = [excerpt for excerpt in self.excerpts() if excerpt.id in kept]
            if replies:
                run = msgspec.structs.replace(
                    run,
                    configs=old.configs | run.configs,
                    notes=old.notes,
                    probe=run.probe or old.probe,
                )
            # Replies go first, so that a kill never leaves them under another model's name.
            if self.exists():
                location.write(REPLIES, encode(kept.values()))
            location.write(RUN, msgspec.json.format(msgspec.json.encode(run), indent=1))
            location.write(ROWS, encode(row.to_record() for row in (every | asked).values()))
            location.write(EXCERPTS, encode(excerpts))
            yield kept, Recorder(self, run, stack)


def _style(entry: Entry) -> dict[str, Any]:
    settings = entry.recipe.settings
    return {name: settings.get(name) for name in DrawingSettings.__struct_fields__}
