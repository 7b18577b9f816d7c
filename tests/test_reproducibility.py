import functools
import hashlib
import json
import pickle
import re
from pathlib import Path

import pytest
from helpers import SMOLLM, prompt, python, snapshot, stored_rows, tokenizer_or_skip
from released.record import QUESTIONS, TALK

import longneedle
from longneedle.building.planning import plan_configs
from longneedle.building.registry import SUITES
from longneedle.core.options import Options
from longneedle.core.sampler import Sampler
from longneedle.store import shards
from longneedle.text import tokenizer_loading

# A change here changes users' rows: add a version of the task instead.
PINNED = {
    ("needlebench_v2", "atc_16"): "a27afdee478eec56",
    ("needlebench_v2", "single_en_4k"): "af379acf144c37bc",
    ("needlebench_v2", "multi_retrieval_zh_4k"): "76752a7dc51873af",
    ("needlebench_v2", "multi_reasoning_en_4k"): "5860a093774511ce",
    ("ruler", "niah_multiquery_4k"): "b3e64f0089651186",
    ("ruler", "niah_multikey_3_4k"): "59299504d268c40e",
    ("ruler", "vt_4k"): "81ec95a0f2cd2034",
    ("ruler", "cwe_4k"): "a438edacf992c59b",
    ("ruler", "fwe_4k"): "74a0a16b8debed02",
    ("nolima", "hard_250"): "d9bb3b528d05bd5a",
    ("mrcr", "4needle_8k"): "0250dc1a081d5940",
    ("vtcbench_wild", "default"): "bed8c9571bdffd59",
}


TESTS = Path(__file__).parent


@pytest.mark.parametrize(("suite", "config"), PINNED)
def test_pinned_hashes(tmp_path, suite, config):
    built = longneedle.build(suite, config, out=tmp_path, samples=2, generator_version=1)
    assert built[config]["content_hash"][:16] == PINNED[suite, config]


# Each file pins every task and version under other options. A row's cut depends on where its
# tokenizer has anchors, and a user's haystack is read and split by other code than built-in prose.
OPTIONS_OF_HASHES = {
    "hashes.json": {},
    "hashes_hub_tokenizer.json": {"tokenizer": SMOLLM, "chat_template": True},
    "hashes_own_haystack.json": {"sources": {"haystack": TESTS / "cases" / "haystack"}},
}


def small_hash(folder, suite, config, version, sources=None, **options):
    known = SUITES.get(suite).sources
    sources = QUESTIONS | TALK | (sources or {})
    options["sources"] = {name: path for name, path in sources.items() if name in known}
    if suite in ("nolima", "vtcbench") and config != "memory":
        options["depths"] = "30"
    if suite == "vtcbench_wild":
        options["lengths"] = "100"
    if suite.startswith("vtc"):
        options |= {"page_width": 300, "page_height": 300}
    built = longneedle.build(
        suite, config, out=folder / str(version), samples=1, generator_version=version, **options
    )
    return built[config]["content_hash"][:16]


def pinned_suites():
    for file in OPTIONS_OF_HASHES:
        for suite in SUITES.names():
            if "haystack" in SUITES.get(suite).sources or "haystack" not in file:
                yield file, suite


@pytest.mark.slow
@pytest.mark.parametrize(("file", "suite"), list(pinned_suites()))
def test_every_task_and_version_keeps_its_hash(tmp_path, monkeypatch, file, suite):
    def task(config):
        return re.sub(r"_[0-9]+[km]?$", "", config)

    options = OPTIONS_OF_HASHES[file]
    if "tokenizer" in options:
        tokenizer_or_skip(SMOLLM)
        # Loading the tokenizer again for each build would take longer than the builds do.
        load_once = functools.cache(tokenizer_loading._from_hub)
        monkeypatch.setattr(tokenizer_loading, "_from_hub", load_once)
    pinned = json.loads((TESTS / file).read_text())[suite]
    assert set(map(task, pinned)) == set(map(task, SUITES.get(suite).configs))
    for config, hashes in pinned.items():
        versions = range(1, SUITES.get(suite).newest_version(config) + 1)
        found = [small_hash(tmp_path, suite, config, version, **options) for version in versions]
        assert found == hashes, config


def test_the_hash_is_the_one_the_docs_define(tmp_path):
    def sha(text):
        return hashlib.sha256(text.encode()).hexdigest()

    built = longneedle.build("needlebench_v2", "single_zh_4k", out=tmp_path, samples=1)
    digests = ""
    for row in stored_rows(tmp_path, "single_zh_4k"):
        roles, texts = ([m[key] for m in row["messages"]] for key in ("role", "content"))
        sizes = [len(text.encode()) for text in texts]
        row["messages"] = {"roles": roles, "bytes": sizes, "sha256": sha("".join(texts))}
        digests += sha(json.dumps(row, sort_keys=True, separators=(",", ":")))
    assert sha(digests) == built["single_zh_4k"]["content_hash"]


@pytest.mark.slow
def test_workers_and_hash_seed_change_no_byte(tmp_path):
    script = (
        "import sys; from longneedle.store import shards; from longneedle.cli import main; "
        "shards._SHARD_BYTES = 200_000; sys.exit(main())"
    )
    for workers in ("1", "2"):
        command = ["build", "needlebench_v2", "*_en_4k", "atc_zh_64", "--samples", "2"]
        command += ["--workers", workers, "--out", tmp_path / workers]
        python("-c", script, *command, env={"PYTHONHASHSEED": workers})
    assert len(list((tmp_path / "2" / "single_en_4k").iterdir())) > 2
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "2")


def test_the_hash_does_not_depend_on_the_shards(tmp_path, monkeypatch):
    whole = longneedle.build("needlebench_v2", "atc_16", out=tmp_path / "whole")
    monkeypatch.setattr(shards, "_MOST_ROWS_A_SHARD", 7)
    assert longneedle.build("needlebench_v2", "atc_16", out=tmp_path / "cut") == whole


def test_more_samples_and_cells_keep_the_earlier_rows():
    def rows(**options):
        return {
            r["id"]: r for r in longneedle.generate("needlebench_v2", "single_en_128k", **options)
        }

    few = rows(samples=1, lengths="2k", depths="50")
    many = rows(samples=2, lengths="1k,2k,100k", depths="0,50")
    assert len(many) == 12
    assert few == {key: many[key] for key in few}
    assert prompt(*rows(samples=1, lengths="2k", depths="50", seed=1).values()) != prompt(
        *few.values()
    )


@pytest.mark.parametrize("size", [0, 1, 2, 64, 1000])
def test_shuffles_are_permutations(size):
    assert sorted(Sampler("a").permutation(size)) == list(range(size))
    assert sorted(Sampler("a").distinct(size)) == list(range(size))


def test_the_bulk_shuffle_is_even():
    sampler = Sampler("even")
    orders = [tuple(sampler.permutation(3)) for _ in range(6000)]
    assert all(900 < orders.count(order) < 1100 for order in set(orders))
    assert len(set(orders)) == 6


@pytest.mark.parametrize(("suite", "config"), PINNED)
def test_a_worker_gets_a_task_that_makes_the_same_rows(suite, config):
    [plan] = plan_configs(suite, [config], Options(samples=2))
    assert pickle.loads(pickle.dumps(plan)).record(1) == plan.record(1)
