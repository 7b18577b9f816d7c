import csv
import json
import os
import random
import subprocess
import sys
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import longneedle
from longneedle.core.rows import ScoredRow
from longneedle.scoring.metric import METRICS
from longneedle.store.reading import StoredDataset
from longneedle.text.tokenizer_loading import load_tokenizer

# This ends a process that hangs. It is far above what a busy machine needs, so it decides no test.
HUNG_SECONDS = 1800
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
NEEDED_OPTIONS = {
    "babilong_match": {"task": "qa1"},
    "locomo_f1": {"category": 4},
    "mrcr_score": {"prefix": ""},
}
# The reader has no longneedle, and there is no dataset viewer to ask. transformers is hidden only
# while `evaluate` is imported, which would otherwise spend most of a test's time on it.
READER = """
import json, sys
sys.modules["longneedle"] = None
sys.modules["transformers"] = None
import datasets, evaluate
del sys.modules["transformers"]
datasets.config.USE_PARQUET_EXPORT = False
"""


def tokenizer_or_skip(name, chat_template=False):
    try:
        return load_tokenizer(name, chat_template)
    except longneedle.LongneedleError as error:
        if "Could not get" not in str(error):
            raise
        pytest.skip(f"needs a download of {name}")


def stored_rows(folder, config):
    return [
        row
        for shard in sorted((folder / config).glob("*.parquet"))
        for row in pq.read_table(shard).to_pylist()
    ]


def build_verified(folder, suite, config, **options):
    [name] = longneedle.build(suite, config, out=folder, overwrite=True, **options)
    faults = longneedle.verify(folder, name)["faults"]
    assert faults == [], faults[:3]
    return stored_rows(folder, name)


def prompt(row):
    return row["messages"][-1]["content"]


def problems_after(folder, config, change):
    """What `verify` says of the first row once `change` has edited it in place."""
    shard = sorted((folder / config).glob("*.parquet"))[0]
    original = shard.read_bytes()
    table = pq.read_table(shard)
    rows = table.to_pylist()
    change(rows[0])
    pq.write_table(pa.Table.from_pylist(rows, table.schema), shard)
    faults = [fault for fault in longneedle.verify(folder, config)["faults"] if fault["id"]]
    shard.write_bytes(original)
    assert [fault["id"] for fault in faults] == [rows[0]["id"]]
    return faults[0]["problem"]


def append_to_context(row, text):
    """Add text at the end of the context, where it moves no needle."""
    span = row["context_span"]
    message = row["messages"][span["message"]]
    message["content"] = (
        message["content"][: span["end"]] + text + message["content"][span["end"] :]
    )
    span["end"] += len(text)


def blank_needle(row):
    """Overwrite a target needle and forget it, so that only the solver can notice."""
    needle = next(needle for needle in row["needles"] if needle["role"] == "target")
    message = row["messages"][needle["message"]]
    blank = "-" * (len(needle["text"]) - 1) + "."
    content = message["content"]
    message["content"] = content[: needle["start"]] + blank + content[needle["end"] :]
    row["needles"].remove(needle)


def knowing(folder, chance, name="m", wrong=lambda row: "no idea"):
    """A model that looks a row's gold reply up, and gives it with the chance `chance(row)`."""
    stored = StoredDataset(folder)
    rows = {row.id: row for config in stored.manifest.configs for row in stored.brief_rows(config)}

    def reply(messages, id):
        row = rows[id]
        if random.Random(f"{name}{id}").random() < chance(row):
            return METRICS.get(row.metric).gold_reply(row.answers)
        return wrong(row)

    return longneedle.models.Function(reply, name)


class Refusing:
    """Answers as `model` does, but refuses a prompt of over `longest` characters."""

    def __init__(self, model, longest):
        self.identity = model.identity
        self.model = model
        self.longest = longest

    def replies(self, requests):
        for request in requests:
            if len(request.messages[0]["content"]) > self.longest:
                yield longneedle.models.Reply(request.id, "", "too_long")
            else:
                yield from self.model.replies(iter([request]))


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def python(*arguments, env=None, cwd=None):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=HUNG_SECONDS,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def scored_row(score, **fields):
    """A made-up scored row. Fields that not every row has are its suite's columns."""
    row = dict.fromkeys(ScoredRow.__struct_fields__) | {
        "suite": "",
        "task": "",
        "max_new_tokens": 1,
        "status": "ok",
        "answered": True,
        "cluster": uuid4().hex,
    }
    extra = {name: fields.pop(name) for name in list(fields) if name not in row}
    return ScoredRow(**row | fields | {"score": score, "extra": extra})
