"""The MRCR filter on 2,400 synthesized rows of upstream's size, against tokenising every row."""

import json
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.timing import build_command, seconds
from longneedle.building.planning import plan_configs
from longneedle.core.options import Options
from longneedle.core.rows import Row
from longneedle.suites.mrcr.row_files import upstream_record, write_upstream_rows
from longneedle.text.tokenizer_loading import load_tokenizer

_ROWS, _CELLS = 2400, 24


def run(data: Path) -> None:
    [plan] = plan_configs("mrcr", ["all"], Options())
    # Every 24 rows hold each bin and needle count once, so they stand for the whole file.
    sample = [
        upstream_record(row) for row in map(Row.from_record, plan.rows.records("test", 0, _CELLS))
    ]
    count = load_tokenizer("o200k_base").count_messages
    theirs = seconds(lambda: [count(json.loads(row["prompt"])) for row in sample]) * _ROWS / _CELLS
    with tempfile.TemporaryDirectory() as folder:
        write_upstream_rows(
            map(Row.from_record, plan.rows.records("test", 0, _ROWS)), Path(folder, "rows.jsonl")
        )
        records = map(upstream_record, map(Row.from_record, plan.rows.records("test", 0, _ROWS)))
        schema = pa.Table.from_pylist(sample[:1]).schema
        with pq.ParquetWriter(Path(folder, "rows.parquet"), schema) as writer:
            while batch := list(islice(records, _CELLS)):
                writer.write_table(pa.Table.from_pylist(batch))
        print(f"{Path(folder, 'rows.jsonl').stat().st_size / 1e9:.1f} GB as JSONL")
        for name in ("rows.jsonl", "rows.parquet"):
            path = Path(folder, name)
            options = Options(sources={"rows": path})
            choosing = seconds(partial(plan_configs, "mrcr", ["all"], options), 1)
            print(f"{name}: measuring and choosing the rows, {theirs / choosing:.1f} × as fast")
            for label, kept in (("to 128k", ["--set", "max_context_size=128k"]), ("all", [])):
                took, peak = build_command("mrcr", "all", "--source", f"rows={path}", *kept)
                print(f"  whole command, keeping {label}: {theirs / took:.1f} ×, {peak:.0f} MB")
