"""Rows in upstream's form, read one at a time from Parquet or JSONL, and written as JSONL."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from longneedle.authoring import (
    LongneedleError,
    Pin,
    Record,
    Row,
    brief,
    file_sha256,
    read_records,
    suffix_of,
)
from longneedle.suites.mrcr.chats import MrcrColumns

_CHECKSUMS = {
    2: (
        "1c297b254bf64a31856b74918cd7db889a214503e0b67daa834e84f20df6aa93",
        "a5a1dc9ccc945623253d04d33c03d89aee2d676c88955ce368da2ab16a0ce94d",
    ),
    4: (
        "4d4fa3d11ce064749de3cd039eef1a621e30a81c2c9b3e64f1df37f8afeaf312",
        "8dfdb94a208cf3eee73c4e7ac6ee8a5ccb7236c6934c13c6c5f67c0a9928cdf3",
    ),
    8: (
        "65df601a2e0ae4a3cfb56920a6ef99f26c0de37c6b1018695e8aed684e6a94c1",
        "c80b19573bff1d38e1c157d6a0bdf9cfd1a8ab6372296174c9a7015e164189e3",
    ),
}
_PARQUET_BATCH = 4


def official_files(counts: Iterable[int]) -> Pin:
    files: dict[str, str | None] = {
        f"{count}needle/{count}needle_{part}.parquet": checksum
        for count in counts
        for part, checksum in enumerate(_CHECKSUMS[count])
    }
    revision = "f4c69fae7cf81f7ca26b9fee34b392a50f6b8a1d"
    return Pin("hub", "openai/mrcr", revision, files, "mit", "MRCR, by OpenAI")


class UpstreamMessage(msgspec.Struct, gc=False):
    role: Literal["system", "user", "assistant"]
    content: str


class UpstreamRow(msgspec.Struct):
    prompt: str
    answer: Annotated[str, msgspec.Meta(pattern=r"\S")]
    random_string_to_prepend: str
    n_needles: Annotated[int, msgspec.Meta(ge=1, le=1000)]
    desired_msg_index: int


class RowFile:
    """A place in it is a byte offset in plain JSONL, and otherwise a row's number from 0."""

    def __init__(self, path: Path) -> None:
        self.path, self.checksum = path.absolute(), file_sha256(path)

    def broken(self, number: int, problem: object) -> LongneedleError:
        return LongneedleError(
            f"{self.path}, row {number + 1}: {problem}. Mend or remove that row."
        )

    def messages(self, number: int, row: UpstreamRow) -> list[UpstreamMessage]:
        try:
            messages = msgspec.json.decode(row.prompt, type=list[UpstreamMessage])
        except (msgspec.DecodeError, RecursionError) as error:
            raise self.broken(number, f"its prompt is not a chat ({brief(error)})") from None
        if not 0 <= row.desired_msg_index < len(messages) - 2:
            raise self.broken(number, "desired_msg_index is outside its chat")
        return messages

    def rows(self, places: Sequence[int] | None = None) -> Iterator[tuple[int, UpstreamRow]]:
        """Every row with its place, or only those at `places`, which must be in order."""
        for number, (place, record) in enumerate(self._records(places)):
            try:
                if isinstance(record, bytes):
                    yield place, msgspec.json.decode(record, type=UpstreamRow)
                else:
                    yield place, msgspec.convert(record, UpstreamRow, strict=False)
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                raise self.broken(number, brief(error)) from None

    def _records(self, places: Sequence[int] | None) -> Iterator[tuple[int, Any]]:
        if suffix_of(self.path) == ".parquet":
            return self._parquet_records(places)
        with self.path.open("rb") as file:
            start = file.read(64).removeprefix(codecs.BOM_UTF8).lstrip()
        if start.startswith(b'{"'):
            return self._lines(places)
        records = read_records(self.path)  # UTF-16, gzip or a JSON list: read whole.
        return ((place, records[place]) for place in places or range(len(records)))

    def _lines(self, places: Sequence[int] | None) -> Iterator[tuple[int, bytes]]:
        with self.path.open("rb", buffering=1 << 20) as file:
            for place in places or iter(file.tell, None):
                file.seek(place)
                if not (line := file.readline()):
                    return
                if not line.isspace():
                    yield place, line.removeprefix(codecs.BOM_UTF8)

    def _parquet_records(self, places: Sequence[int] | None) -> Iterator[tuple[int, Any]]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            file = pq.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False)
            wanted, stop = set(places or range(file.metadata.num_rows)), 0
            for group in range(file.num_row_groups):
                start, stop = stop, stop + file.metadata.row_group(group).num_rows
                if wanted.isdisjoint(range(start, stop)):
                    continue
                for batch in file.iter_batches(_PARQUET_BATCH, [group], use_threads=False):
                    for place in sorted(wanted.intersection(range(start, start + len(batch)))):
                        wanted.remove(place)
                        yield place, batch.slice(place - start, 1).to_pylist()[0]
                    if not wanted:
                        return
                    start += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise LongneedleError(f"Cannot read {self.path} as Parquet: {brief(error)}.") from None


def upstream_record(row: Row) -> Record:
    columns = msgspec.structs.asdict(row.columns(MrcrColumns))
    del columns["bin_index"]
    return {
        "prompt": msgspec.json.encode(row.messages).decode(),
        "answer": row.answers[0],
    } | columns


def write_upstream_rows(rows: Iterable[Row], out: Path) -> None:
    with out.open("wb") as file:
        file.writelines(msgspec.json.encode(upstream_record(row)) + b"\n" for row in rows)
