"""Rows to Parquet, in row groups bounded by bytes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from longneedle.rows import Columns, Row, row_digest
from longneedle.suites.base import Task

_ROW_GROUP_BYTES = 16 << 20
_ROW_GROUP_ROWS = 1000
_BYTES_A_NEEDLE = 400


def _arrow_type(kind: Any) -> pa.DataType:
    if isinstance(kind, list):
        return pa.list_(_arrow_type(kind[0]))
    if isinstance(kind, dict):
        return pa.struct({name: _arrow_type(field) for name, field in kind.items()})
    if kind == "image":
        return pa.struct({"bytes": pa.binary(), "path": pa.string()})
    return pa.type_for_alias(kind)


def arrow_schema(columns: Columns) -> pa.Schema:
    # `datasets` decodes images only where the schema says that they are images.
    images = {"_type": "List", "feature": {"_type": "Image"}}
    features = {name: images for name, kind in columns.items() if kind == ["image"]}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    return pa.schema({name: _arrow_type(kind) for name, kind in columns.items()}, metadata)


def batches(rows: Iterable[Row], schema: pa.Schema, digests: list[str]) -> Iterator[pa.Table]:
    """The rows as tables of bounded size. Each row's digest is added to `digests`."""
    batch: list[Row] = []
    size = 0
    for row in rows:
        # Encoded once, for the hash and for Arrow.
        messages = [{"role": m["role"], "content": m["content"].encode()} for m in row["messages"]]
        row = row | {"messages": messages}
        digests.append(row_digest(row))
        batch.append(row)
        size += sum(len(message["content"]) for message in messages)
        size += sum(len(image["bytes"]) for image in row.get("images", ()))
        size += _BYTES_A_NEEDLE * len(row["needles"])
        if size >= _ROW_GROUP_BYTES or len(batch) == _ROW_GROUP_ROWS:
            yield pa.Table.from_pylist(batch, schema)
            batch, size = [], 0
    if batch:
        yield pa.Table.from_pylist(batch, schema)


def write_parquet(rows: Iterable[Row], task: Task, file: Any) -> list[str]:
    """Write the rows, and give their digests."""
    schema = arrow_schema(task.columns)
    digests: list[str] = []
    # Level 3 looks 2 MB back, far enough to see that a row repeats the one before it.
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        compression_level=3,
        use_dictionary=False,
        write_statistics=False,
        data_page_size=2 * _ROW_GROUP_BYTES,
    ) as writer:
        for table in batches(rows, schema, digests):
            writer.write_table(table)
    return digests
