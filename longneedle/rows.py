"""The row: its columns and its content hash."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]
# A column's type is a `datasets` dtype, `[type]` for a list, or `{field: type}` for a struct.
Columns = dict[str, Any]

MESSAGES = [{"role": "string", "content": "large_string"}]
COMMON_COLUMNS: Columns = {
    "id": "string",
    "suite": "string",
    "config": "string",
    "task": "string",
    "language": "string",
    "messages": MESSAGES,
    "answer_prefix": "string",
    "answers": ["string"],
    "metric": "string",
    "metric_kwargs": "string",
    "target_tokens": "int64",
    "n_tokens": "int64",
    "max_new_tokens": "int64",
    "depth": "float64",
    "needles": [
        {
            "text": "string",
            "role": "string",
            "message": "int64",
            "start": "int64",
            "end": "int64",
            "depth": "float64",
        }
    ],
    "context_span": {"message": "int64", "start": "int64", "end": "int64"},
}
# The dates and turns of a conversation, as parallel lists. Offsets are within the context.
SEGMENTS = {"id": ["string"], "speaker": ["string"], "start": ["int64"], "end": ["int64"]}
CASE_SENSITIVE = '{"ignore_case": false}'

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def sha256(data: str | bytes) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def encoded_contents(row: Row) -> list[bytes]:
    return [message["content"].encode() for message in row["messages"]]


def row_digest(row: Row, contents: list[bytes]) -> str:
    """The hash of one row, as docs/format.md defines it. `contents` are its encoded messages."""
    fields = {name: value for name, value in row.items() if name != "images"}
    fields["messages"] = {
        "roles": [message["role"] for message in row["messages"]],
        "bytes": list(map(len, contents)),
        "sha256": sha256(b"".join(contents)),
    }
    return sha256(_canonical_json(fields))


def content_hash(digests: Iterable[str]) -> str:
    """The hash of rows, from their digests in order, singly or already concatenated."""
    total = hashlib.sha256()
    for digest in digests:
        total.update(digest.encode())
    return total.hexdigest()


def split_context(row: Row) -> tuple[str, str, str]:
    """The text before the long context, the context, and the text after it."""
    span = row["context_span"]
    content = row["messages"][span["message"]]["content"]
    return content[: span["start"]], content[span["start"] : span["end"]], content[span["end"] :]
