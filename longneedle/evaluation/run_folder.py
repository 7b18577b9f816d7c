"""A run on disk: what was asked of which model, and each reply as it arrived."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from longneedle.core.columns import Record
from longneedle.core.errors import LongneedleError, some
from longneedle.core.rows import BriefRow
from longneedle.evaluation.requests import Reply, RequestSettings
from longneedle.sources.records import checked, json_values, read_json
from longneedle.store.location import WORK_FOLDER, Location
from longneedle.store.lock import locked
from longneedle.store.manifest import Entry

RUN, ROWS, REPLIES = "run.json", "rows.jsonl", "replies.jsonl"


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    request: RequestSettings
    configs: dict[str, Entry]


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def exists(self) -> bool:
        return (self.path / RUN).is_file()

    def run(self) -> RunRecord:
        return read_json(self.path / RUN, RunRecord)

    def _lines(self, name: str, shape: Any) -> list[Any]:
        path = self.path / name
        data = path.read_bytes() if path.exists() else b""
        # A kill can leave half a line at the end; that row is simply asked again.
        text = data[: data.rfind(b"\n") + 1].decode("utf-8-sig", errors="replace")
        return [checked(value, shape, path) for value in json_values(text, path)]

    def rows(self) -> list[BriefRow]:
        """The rows that were chosen, without their long columns."""
        return list(map(BriefRow.from_record, self._lines(ROWS, Record)))

    def replies(self) -> dict[str, Reply]:
        return {reply.id: reply for reply in self._lines(REPLIES, Reply)}

    def check_fits(self, run: RunRecord) -> None:
        if not self.exists():
            names = Location(self.path).names() if self.path.is_dir() else []
            if self.path.is_file() or set(names) - {WORK_FOLDER, ".DS_Store"}:
                raise LongneedleError(f"{self.path} holds other files. Give --out a new folder.")
            return
        old = self.run()
        hashes = [{name: e.content_hash for name, e in r.configs.items()} for r in (old, run)]
        if hashes[0] != hashes[1]:
            raise LongneedleError(
                f"{self.path} is a run on other rows ({some(list(old.configs))}, as they were "
                "built then). Give --out a new folder."
            )
        for name, was in msgspec.structs.asdict(old.request).items():
            if was != getattr(run.request, name):
                raise LongneedleError(
                    f"{self.path} is a run with {name}={was!r}. Give --out a new folder."
                )

    @contextlib.contextmanager
    def recording(
        self, run: RunRecord, rows: Sequence[BriefRow]
    ) -> Iterator[tuple[dict[str, Reply], Callable[[Reply], None]]]:
        """The answers so far, and a way to add a reply. Failures of `rows` are dropped."""
        location = Location(self.path)
        with locked(location, "run"):
            self.check_fits(run)
            asked = {row.id: row for row in rows}
            kept = {k: r for k, r in self.replies().items() if r.is_answer or k not in asked}
            every = {row.id: row for row in self.rows()} | asked
            location.write(RUN, msgspec.json.format(msgspec.json.encode(run), indent=1))
            location.write(
                ROWS, msgspec.json.Encoder().encode_lines(row.to_record() for row in every.values())
            )
            location.write(REPLIES, msgspec.json.Encoder().encode_lines(kept.values()))
            with (self.path / REPLIES).open("ab") as file:

                def record(reply: Reply) -> None:
                    file.write(msgspec.json.encode(reply) + b"\n")
                    file.flush()

                yield kept, record
