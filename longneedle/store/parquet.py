"""Rows to Parquet, in row groups bounded by bytes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longneedle.core.columns import Record, Schema
from longneedle.core.hashing import encoded_contents, row_digest
from longneedle.store.packing import Packing

_USUAL_PACKING = Packing()
ROW_GROUP_ROWS = 1000
_BYTES_A_NEEDLE = 400


def _arrow_type(kind: Any) -> pa.DataType:
    if isinstance(kind, list):
        return pa.list_(_arrow_type(kind[0]))
    if isinstance(kind, dict):
        return pa.struct({name: _arrow_type(field) for name, field in kind.items()})
    if kind == "image":
        return pa.struct({"bytes": pa.binary(), "path": pa.string()})
    return pa.type_for_alias(kind)


def arrow_schema(columns: Schema) -> pa.Schema:
    # `datasets` decodes images only where the schema says that they are images.
    images = {"_type": "List", "feature": {"_type": "Image"}}
    features = {name: images for name, kind in columns.items() if kind == ["image"]}
    metadata = None
    if features:
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.schema({name: _arrow_type(kind) for name, kind in columns.items()}, metadata)


def _table(rows: list[Record], contents: list[bytes], schema: pa.Schema) -> pa.Table:
    """Here `messages` holds only roles. The contents go in as one buffer, copied once."""
    ends = np.cumsum([0, *map(len, contents)], dtype=np.int64)
    texts = pa.LargeStringArray.from_buffers(
        len(contents), pa.py_buffer(ends), pa.py_buffer(b"".join(contents))
    )
    roles = pa.array([role for row in rows for role in row["messages"]], pa.string())
    field = schema.field("messages")
    position = schema.get_field_index("messages")
    messages = pa.ListArray.from_arrays(
        np.cumsum([0, *(len(row["messages"]) for row in rows)], dtype=np.int32),
        pa.StructArray.from_arrays([roles, texts], fields=list(field.type.value_type)),
    )
    other_columns = pa.Table.from_pylist(rows, schema.remove(position))
    return other_columns.add_column(position, field, messages)


def batches(
    rows: Iterable[Record],
    schema: pa.Schema,
    digests: list[str],
    most_bytes: int = _USUAL_PACKING.group_bytes,
) -> Iterator[pa.Table]:
    """The rows as tables of bounded size. Each row's digest is added to `digests`."""
    batch: list[Record] = []
    contents: list[bytes] = []
    size = 0
    for row in rows:
        encoded = encoded_contents(row)  # The hash and Arrow share this one encoding.
        digests.append(row_digest(row, encoded))
        # The text is let go now, so that the next row's reuses its memory.
        batch.append(row | {"messages": [message["role"] for message in row["messages"]]})
        contents += encoded
        size += sum(map(len, encoded)) + _BYTES_A_NEEDLE * len(row["needles"])
        size += sum(len(image["bytes"]) for image in row.get("images") or ())
        if size >= most_bytes or len(batch) == ROW_GROUP_ROWS:
            yield _table(batch, contents, schema)
            batch = []
            contents = []
            size = 0
    if batch:
        yield _table(batch, contents, schema)


def write_parquet(
    rows: Iterable[Record], columns: Schema, file: Any, packing: Packing = _USUAL_PACKING
) -> list[str]:
    """Write the rows, and give their digests."""
    schema = arrow_schema(columns)
    digests: list[str] = []
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        compression_level=packing.level,
        use_dictionary=False,
        write_statistics=False,
        data_page_size=2 * packing.group_bytes,
    ) as writer:
        for table in batches(rows, schema, digests, packing.group_bytes):
            writer.write_table(table)
    return digests
