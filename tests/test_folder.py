import json

import datasets
import pytest
from helpers import snapshot, stored_rows

import longneedle
from longneedle.store import shards

SUITE = "needlebench_v2"


def test_datasets_loads_the_folder_and_never_stale_rows(tmp_path):
    seen = []
    for seed in (1, 2):
        longneedle.build(SUITE, ["atc_4", "atc_16"], out=tmp_path, seed=seed, overwrite=True)
        loaded = datasets.load_dataset(str(tmp_path), "atc_16", split="test")
        assert loaded.to_list() == stored_rows(tmp_path, "atc_16")
        assert loaded.to_list() == longneedle.generate(SUITE, "atc_16", seed=seed).to_list()
        seen.append(loaded["answers"][:])
    assert len(seen[0]) == 40 and seen[0] != seen[1]
    assert loaded.features["messages"].feature["content"].dtype == "large_string"


def test_streaming_gives_the_same_rows():
    stream = longneedle.generate(SUITE, "single_en_4k", samples=1, streaming=True)
    assert isinstance(stream, datasets.IterableDataset)
    assert list(stream) == longneedle.generate(SUITE, "single_en_4k", samples=1).to_list()


def test_a_build_replaces_only_the_named_configs(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_MOST_ROWS_A_SHARD", 10)
    longneedle.build(SUITE, ["atc_2", "atc_4"], out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    kept = snapshot(tmp_path / "atc_2")
    longneedle.build(SUITE, "atc_4", out=tmp_path, samples=1, overwrite=True)
    assert snapshot(tmp_path / "atc_2") == kept
    assert list(snapshot(tmp_path / "atc_4")) == ["test-00000-of-00001.parquet"]
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert longneedle.verify(tmp_path)["ok"]


def test_an_interrupted_build_keeps_its_finished_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_MOST_ROWS_A_SHARD", 10)
    expected = longneedle.build(SUITE, "atc_4", out=tmp_path / "unbroken")
    write, written = shards.ShardJob.write, []

    def stop_at_the_third(job, span, on_row):
        written.append(span.start)
        if len(written) == 3:
            raise KeyboardInterrupt
        write(job, span, on_row)

    monkeypatch.setattr(shards.ShardJob, "write", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        longneedle.build(SUITE, "atc_4", out=tmp_path / "broken")
    assert not (tmp_path / "broken" / "atc_4").exists()
    assert longneedle.build(SUITE, "atc_4", out=tmp_path / "broken") == expected
    assert written == [0, 10, 20, 20, 30]


def test_a_damaged_shard_is_a_fault_and_is_built_again(tmp_path, cli):
    longneedle.build(SUITE, "atc_4", out=tmp_path)
    [shard] = (tmp_path / "atc_4").iterdir()
    shard.write_bytes(shard.read_bytes()[:-20])
    result = cli("verify", tmp_path)
    assert result.code == 1 and "does not match its checksum" in result.out
    longneedle.build(SUITE, "atc_4", out=tmp_path)
    assert cli("verify", tmp_path).code == 0


def test_no_local_path_reaches_the_card_or_manifest(tmp_path):
    (tmp_path / "private-notes.txt").write_text("One sentence here. Another one there.")
    sources = {"haystack": tmp_path / "private-notes.txt"}
    longneedle.build(SUITE, "single_en_1k", out=tmp_path / "out", samples=1, sources=sources)
    card, manifest = ((tmp_path / "out" / n).read_text() for n in ("README.md", "longneedle.json"))
    assert "private-notes" not in card + manifest and str(tmp_path) not in card + manifest
    assert "reuse it" in card and "not comparable" in card
    assert json.loads(manifest)["configs"]["single_en_1k"]["sources"]["haystack"]["place"] == "user"
