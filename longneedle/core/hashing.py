"""The hashes of rows and configs, as docs/reference/format.md defines them."""

import hashlib
import json
from collections.abc import Iterable

from longneedle.core.columns import Record

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def sha256(data: str | bytes) -> str:
    if isinstance(data, str):
        data = data.encode()
    return hashlib.sha256(data).hexdigest()


def short_checksum(text: str) -> str:
    return sha256(text.encode(errors="replace"))[:16]


def encoded_contents(record: Record) -> list[bytes]:
    return [message["content"].encode() for message in record["messages"]]


def row_digest(record: Record, contents: list[bytes] | None = None) -> str:
    """The hash of one row. Pass its `encoded_contents` to save encoding them twice."""
    contents = contents or encoded_contents(record)
    fields = {name: value for name, value in record.items() if name != "images"}
    fields["messages"] = {
        "roles": [message["role"] for message in record["messages"]],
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
