"""One worker builds about 500 rows of 128k tokens, against the baseline and the floor."""

import os
import tempfile
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import longneedle
from benchmarks import baselines
from benchmarks.timing import seconds
from longneedle.building.planning import plan_configs
from longneedle.building.registry import SUITES
from longneedle.core.options import Options
from longneedle.core.rows import Row
from longneedle.sources.files import file_sha256
from longneedle.store.parquet import write_parquet
from longneedle.store.shards import shard_ranges
from longneedle.text.tokenizer_loading import load_tokenizer

Case = tuple[str, str, Callable[[Any], baselines.Assemble], dict[str, Any]]
_BASELINE_ROWS = 5


def _cases(data: Path) -> Iterator[Case]:
    essays = {"sources": {"haystack": data / "essays"}}
    for task in ("single_2", "single_3", "multikey_1", "multivalue", "multiquery"):
        yield "ruler", f"niah_{task}_128k", baselines.prose, essays
    books = {"haystack": data / "books/[ps]*.txt", "needles": data / "nolima/needle_set.json"}
    yield "nolima", "main_128k", baselines.prose, {"sources": books, "depths": "0,33,67,100"}
    for task, samples in (("single", 46), ("multi_retrieval", 500), ("multi_reasoning", 12)):
        options = essays | {"lengths": "128k", "samples": samples}
        yield "needlebench_v2", f"{task}_en_128k", baselines.prose, options
    yield "ruler", "niah_single_1_128k", baselines.noise, {}
    yield "ruler", "vt_128k", baselines.noise, {}
    yield "ruler", "niah_multikey_2_128k", baselines.needles, {}
    yield "ruler", "niah_multikey_3_128k", baselines.needles, {}
    yield "ruler", "cwe_128k", baselines.common_words, {}
    yield "ruler", "fwe_128k", baselines.frequent_words, {}
    yield "ruler", "qa_1_128k", baselines.documents, {"sources": {"squad": data / "qa/squad*"}}
    yield "ruler", "qa_2_128k", baselines.documents, {"sources": {"hotpotqa": data / "qa/hotpot*"}}
    yield "mrcr", "8needle_128k", baselines.as_stored, {"samples": 500}
    yield "niah", "facts_128k", baselines.prose, essays | {"samples": 5}
    yield "niah", "passkey_128k", baselines.prose, {"samples": 46}
    yield "graphwalks", "bfs_128k", baselines.as_stored, {"samples": 500}
    yield "mrcr_v2", "4needle_128k", baselines.as_stored, {"samples": 500}
    yield "babilong", "qa2_128k", baselines.prose, essays | {"samples": 500}


def _measure(case: Case) -> str:
    suite, config, baseline, options = case
    [plan] = plan_configs(suite, [config], Options.from_keywords(options))
    shards = [list(plan.rows.records(s.split, s.start, s.stop)) for s in shard_ranges(plan.rows)]
    count = load_tokenizer(SUITES.get(suite).tokenizer).count
    assemblers = [baseline(Row.from_record(row)) for row in shards[0][:_BASELINE_ROWS]]

    def floor() -> None:
        with tempfile.TemporaryDirectory() as out:
            for number, rows in enumerate(shards):
                write_parquet(
                    rows,
                    plan.rows.schema,
                    path := Path(out, f"{number}.parquet"),
                    plan.rows.packing,
                )
                file_sha256(path)

    def build() -> None:
        with tempfile.TemporaryDirectory() as out:
            longneedle.build(suite, config, out=out, **options)

    # In turns, so that a slow spell of the machine falls on both.
    turns = [(seconds(build, 1), seconds(floor, 1)) for _ in range(4)]
    ours, least = (min(times) / plan.entry.rows for times in zip(*turns, strict=True))
    theirs = seconds(lambda: [sum(map(count, make())) for make in assemblers]) / len(assemblers)
    return (
        f"| {suite} `{config}` | {plan.entry.rows} | {ours * 1000:.1f} "
        f"| {theirs / ours:.1f} | {ours / least:.2f} |"
    )


def run(data: Path) -> None:
    print("| config | rows | ms a row | × faster than the baseline | × the floor's time |")
    print("|---|---|---|---|---|")
    for case in _cases(data):
        if fnmatch(case[1], os.environ.get("CONFIGS", "*")):
            print(_measure(case), flush=True)
