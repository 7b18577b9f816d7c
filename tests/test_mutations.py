"""Every column of every suite is edited, and `verify` must name the row."""

import copy
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from released.record import BOOK, QUESTIONS, SMALL_PAGES, TALK

import longneedle
from longneedle.text.haystack import Haystack

GRID = {"lengths": "4k", "depths": "20,70", "samples": 4}
CASES = [
    ("needlebench_v2", "single_en_4k", GRID),
    ("needlebench_v2", "multi_retrieval_zh_4k", GRID),
    ("needlebench_v2", "multi_reasoning_en_4k", GRID | {"samples": 1}),
    ("needlebench_v2", "atc_8", {"samples": 2, "tokenizer": "o200k_base"}),
    ("ruler", "niah_multikey_1_4k", {"samples": 8, "split": "train"}),
    ("ruler", "niah_multikey_2_4k", {"samples": 8}),
    ("ruler", "vt_4k", {"samples": 8}),
    ("ruler", "cwe_4k", {"samples": 8}),
    ("nolima", "main_2k", {"depths": "30", "haystacks": 1}),
    ("mrcr", "2needle_16k", {"samples": 8}),
    ("vtcbench", "retrieval_500", {"samples": 1, "depths": "30"}),
    ("vtcbench_wild", "default", {"samples": 4, "lengths": "500"}),
]
FROM_FILES = [
    *(
        (*case[:2], case[2] | {"sources": BOOK})
        for case in CASES
        if case[1][:3] in "sin mul nia mai ret def" and case[1] != "niah_multikey_2_4k"
    ),
    ("ruler", "qa_1_4k", {"samples": 8, "sources": QUESTIONS}),
    ("locomo", "all", {"sources": TALK, "tokenizer": "o200k_base"}),
    ("vtcbench", "memory", {"sources": TALK, **SMALL_PAGES}),
]
# What only the source file knows. docs/reference/checks.md has the same list.
UNCHECKED = {
    "reasoning_type",
    "adversarial_answer",
    "segments.id",
    "style.quality",
    "style.page_height",
    "style.image_format",
    "style.keep_line_breaks",
}
UNCHECKED_IN = {
    "all": {"answers"},
    "memory": {"answers"},
}


def places(value, path=()):
    """The path to each value of a row. A list stands for its last entry."""
    if isinstance(value, dict):
        for key in value:
            yield from places(value[key], (*path, key))
    elif isinstance(value, list) and value:
        yield from places(value[-1], (*path, len(value) - 1))
    elif path[-1] != "path":
        yield path


def edited(value, name, draw):
    swaps = {
        "contains_all": "contains_any",
        "contains_any": "contains_all",
        "target": "distractor",
        "distractor": "target",
        "user": "assistant",
        "jpeg": "png",
    }
    if name == "metric_kwargs":
        return draw.choice(['{"ignore_case": 7}', '{"strip_reasoning": false}', "[]"])
    if isinstance(value, bool):
        return not value
    if isinstance(value, bytes):
        return value[: len(value) // 4]
    if isinstance(value, str):
        return swaps.get(value) or draw.choice(["Zork" + value, value[1:] + " zork zork"])
    if isinstance(value, float):
        return (value + 0.5) % 1 if name == "depth" else value * 2 + 1
    return value + draw.choice([50, 4000])


def mutants(row, draw):
    for path in places(row):
        mutant = parent = copy.deepcopy(row)
        for step in path[:-1]:
            parent = parent[step]
        if parent[path[-1]] not in (None, []):
            parent[path[-1]] = edited(parent[path[-1]], path[-1], draw)
            yield ".".join(step for step in path if isinstance(step, str)), mutant
    for name, value in row.items():
        if value not in (None, "", []):
            yield name, row | {name: [] if isinstance(value, list) else None}


def escapes(folder, suite, config, options):
    longneedle.build(suite, config, out=folder, **options)
    assert longneedle.verify(folder)["faults"] == []
    missed, draw = set(), random.Random(0)
    for shard in sorted(folder.glob(f"{config}/*.parquet")):
        table = pq.read_table(shard)
        rows = table.to_pylist()[:8]
        waiting = [list(mutants(row, draw)) for row in rows]
        # Each pass edits another column in each row, so that few passes cover them all.
        for start in range(0, max(map(len, waiting)), len(rows)):
            chosen = [own[(start + n) % len(own)] for n, own in enumerate(waiting)]
            records = [row for _, row in chosen] + table.to_pylist()[len(rows) :]
            pq.write_table(pa.Table.from_pylist(records, table.schema), shard)
            named = {fault["id"] for fault in longneedle.verify(folder)["faults"]}
            missed |= {column for column, row in chosen if str(row["id"]) not in named}
        pq.write_table(table, shard)
    return missed


@pytest.mark.slow
@pytest.mark.parametrize(("suite", "config", "options"), CASES, ids=[case[1] for case in CASES])
def test_no_edit_of_a_built_in_row_passes(tmp_path, suite, config, options):
    assert escapes(tmp_path, suite, config, options) == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "config", "options"), FROM_FILES, ids=[case[1] for case in FROM_FILES]
)
def test_few_edits_pass_where_the_sources_are_not_at_hand(tmp_path, suite, config, options):
    assert escapes(tmp_path, suite, config, options) - UNCHECKED <= UNCHECKED_IN.get(config, set())


@pytest.mark.parametrize(
    ("suite", "config"),
    [
        ("needlebench_v2", "single_en_4k"),
        ("needlebench_v2", "multi_retrieval_en_8k"),
        ("ruler", "niah_multivalue_4k"),
        ("ruler", "niah_single_1_4k"),
        ("nolima", "hard_2k"),
    ],
)
@pytest.mark.parametrize("owns_up", [True, False])
def test_a_generator_that_puts_every_needle_first_is_caught(
    tmp_path, monkeypatch, suite, config, owns_up
):
    def at_the_start(haystack, tokens, start, stop):
        return start, haystack.tokens_before(start) if owns_up else tokens

    monkeypatch.setattr(Haystack, "nearest_end", at_the_start)
    few = {"depths": "50", "haystacks": 1} if suite == "nolima" else {}
    longneedle.build(suite, config, out=tmp_path, samples=2, **few)
    result = longneedle.verify(tmp_path)
    assert len(result["faults"]) >= result["configs"][config]["rows"] / 2
    assert all(re.search("depth|one place", fault["problem"]) for fault in result["faults"])


@pytest.mark.parametrize(
    ("config", "settings"),
    [
        ("vt_4k", {"num_hops": 16}),
        ("niah_multivalue_4k", {"num_needle_v": 9, "type_needle_v": "uuids"}),
        ("cwe_16k", {"num_cw": 50}),
        ("fwe_4k", {"coded_wordlen": 32}),
    ],
)
def test_the_room_for_the_reply_grows_with_the_settings(tmp_path, caplog, config, settings):
    longneedle.build("ruler", config, out=tmp_path / "new", samples=5, **settings)
    assert longneedle.verify(tmp_path / "new")["ok"] and "no model can" not in caplog.text
    longneedle.build(
        "ruler", config, out=tmp_path / "old", samples=5, generator_version=1, **settings
    )
    assert "max_new_tokens is" in longneedle.verify(tmp_path / "old")["faults"][0]["problem"]
    assert "no model can score in full" in caplog.text
