"""`--official` against a loopback server with upstream's layout and stand-in contents."""

import json
import os

import pytest
from helpers import build_verified, prompt, snapshot, stored_rows
from upstream_server import (
    PETS,
    serve_babilong,
    serve_locomo,
    serve_needlebench,
    serve_nolima,
    serve_ruler,
    serve_vtcbench,
)

import longneedle
from longneedle.core.hashing import sha256
from longneedle.sources.official import Pin
from longneedle.sources.public_domain import shelf
from longneedle.suites.nolima import pins as nolima
from longneedle.suites.ruler import sources as ruler


def test_ruler(serve, tmp_path):
    serve_ruler(serve)
    out, options = tmp_path / "out", {"official": True, "samples": 1}
    [row] = build_verified(out, "ruler", "niah_single_2_1k", **options)
    assert prompt(row).startswith("A number is here.\n") and row["answer_prefix"] == " They is"
    assert row["needles"][0]["text"].startswith("In numbers, adjective")
    assert "Top 4?" in prompt(build_verified(out, "ruler", "cwe_1k", num_cw=4, **options)[0])
    serve.stop()  # The files are cached now.
    assert "\nHum.\nVAR " in prompt(build_verified(out, "ruler", "vt_1k", **options)[0])
    card = (out / "README.md").read_text()
    assert "NVIDIA/RULER@c3f5e3b4f87f" in card
    assert "- num_cw is set\n" in card.replace("\\", "")
    assert "- the haystack is too short, and repeats\n" in card
    assert "these sources are" not in card and "the wording is" not in card


def test_needlebench(serve, tmp_path, caplog):
    serve_needlebench(serve)
    out = tmp_path / "out"
    longneedle.build("needlebench_v2", "*_en_4k", out=out, official=True, samples=1)
    assert "That checksum was a copy's" in caplog.text
    rows = build_verified(out, "needlebench_v2", "atc_5", official=True)
    assert {row["hops"] for row in rows} == {5}
    assert not any("Ann Bee" in needle["text"] for row in rows for needle in row["needles"])
    assert longneedle.verify(out)["faults"] == []
    options = {"official": True, "question_position": "start", "samples": 1}
    text = prompt(longneedle.generate("needlebench_v2", "multi_retrieval_en_1k", **options)[0])
    assert text.startswith("P3 ") and text.endswith("It has ____、It has ____")


def test_nolima_with_the_real_needle_set(serve, tmp_path, upstream):
    serve_nolima(serve, (upstream / "nolima/needle_set_hard.json").read_bytes())
    rows = build_verified(tmp_path / "out", "nolima", "hard_250", official=True)
    assert len(rows) == 10 * 5 * 26 and rows[0]["messages"][0]["content"] == "Help."
    serve(nolima.LONG_BOOKS, "A long book. " * 100)
    options = {"official": True, "depths": 0, "haystacks": 1}
    assert "A long book." in prompt(longneedle.Generator("nolima", **options).row("hard_128k", 0))


def test_needlebench_takes_upstreams_buffer_and_room(serve, tmp_path):
    serve_needlebench(serve)
    options = {"official": True, "samples": 1, "depths": 50, "lengths": "4k"}
    [row] = build_verified(tmp_path / "out", "needlebench_v2", "single_en_4k", **options)
    assert row["max_new_tokens"] == 4096 and 3484 <= row["n_tokens"] <= 3550
    [row] = build_verified(tmp_path / "out", "needlebench_v2", "single_en_32k", **options)
    assert 984 <= row["n_tokens"] <= 1050


def test_babilong_takes_the_large_set_up_to_32k(serve, tmp_path):
    serve_babilong(serve, ["32k", "64k"])

    def build(config, **options):
        return build_verified(tmp_path / "out", "babilong", config, official=True, **options)

    rows = build("qa1_32k")
    story = "Mary went to the garden. It rained 0 times. Mary moved to the kitchen."
    assert prompt(rows[0]) == f"Do qa1 {{well}}. Like so. Go. | [{story}] Where is Mary?"
    assert len(rows) == 12 and len(build("qa1_64k")) == 3
    assert len(build("qa1_32k", row_set=100)) == 3
    first_version = build("qa1_32k", generator_version=1)
    assert len(first_version) == 3 and "Do qa1" not in prompt(first_version[0])
    with pytest.raises(longneedle.LongneedleError, match="Add `official=True`"):
        longneedle.generate("babilong", "qa1_1k", row_set=100)


def test_locomo_asks_as_upstream_does(serve, tmp_path, conversations):
    serve_locomo(serve, conversations)
    year, pets = build_verified(tmp_path / "out", "locomo", "all", official=True)
    assert prompt(year) == (
        "Ada talks to Bo.\n"
        'DATE: 9 May\nCONVERSATION:\nAda said, ""\n\n'
        'DATE: 1 May\nCONVERSATION:\nAda said, " I moved in 2020.\n"\n\n'
        'Bo said, "<b>Nice</b> & tidy"\n and shared a cat.\n'
        "\n\n\n\n\n\nBriefly: When? Use DATES."
    )
    assert prompt(pets).endswith("Briefly: Pets?") and pets["max_new_tokens"] == 32


def test_locomo_offers_the_refusal_as_either_choice(serve, tmp_path, conversations):
    serve_locomo(serve, conversations)
    out = tmp_path / "out"
    endings = {
        "a": "(a) Not mentioned here or (b) Paris.",
        "b": "(a) Paris or (b) Not mentioned here.",
    }
    right_letters = set()
    for seed in range(6):
        [row] = build_verified(out, "locomo", "adversarial", official=True, seed=seed)
        for letter, ending in endings.items():
            result = longneedle.score(out, "adversarial", {row["id"]: f"({letter})"})
            score = result["suites"]["locomo"]["headline"]["score"]
            assert score == result["score"] == prompt(row).endswith(ending)
            if score:
                right_letters.add(letter)
    assert right_letters == {"a", "b"}


def test_locomos_export_is_the_same_for_either_wording(serve, tmp_path, conversations):
    serve_locomo(serve, conversations)
    for name, official in (("ours", False), ("upstreams", True)):
        sources = {"conversations": conversations}
        longneedle.build("locomo", "all", out=tmp_path / name, sources=sources, official=official)
        longneedle.export(tmp_path / name, format="needleset", out=tmp_path / "sets" / name)
    assert snapshot(tmp_path / "sets/ours") == snapshot(tmp_path / "sets/upstreams") != {}


OPTIONS = {
    ("needlebench_v2", "atc_5"): {},
    ("needlebench_v2", "single_en_4k"): {"samples": 1, "depths": 50},
    ("ruler", "niah_single_2_1k"): {"samples": 2},
    ("nolima", "hard_250"): {"depths": 50},
    ("locomo", "all"): {},
    ("locomo", "adversarial"): {},
    ("babilong", "qa2_0k"): {},
    ("vtcbench", "memory"): {"page_width": 300, "page_height": 300},
}


@pytest.fixture
def build_both_ways(serve, tmp_path, conversations):
    """Builds a config with `--official` into by_flag, and with the same files into by_path."""
    serve_nolima(serve, json.dumps([PETS]))
    serve_locomo(serve, conversations)
    for serve_suite in (serve_needlebench, serve_ruler, serve_babilong, serve_vtcbench):
        serve_suite(serve)
    fetch = Pin.fetch
    sources = {}

    def remember(pin, name):
        paths = fetch(pin, name)
        # The wording and published rows are named by their whole checkout, as a clone has them.
        is_picked = name in ("wording", "rows")
        sources[name] = serve.checkout(pin) if is_picked else os.path.commonpath(paths)
        return paths

    serve.monkeypatch.setattr(Pin, "fetch", remember)

    def build(suite, config, version=None):
        options = OPTIONS[suite, config] | {"generator_version": version}
        sources.clear()
        by_flag = longneedle.build(
            suite, config, out=tmp_path / "by_flag", official=True, **options
        )
        by_path = longneedle.build(
            suite, config, out=tmp_path / "by_path", sources=sources, **options
        )
        longneedle.rebuild(tmp_path / "by_path", config, out=tmp_path / "copy", sources=sources)
        return [built[config]["content_hash"][:16] for built in (by_flag, by_path)]

    return build


# A change here changes users' rows: add a version of the task instead.
@pytest.mark.parametrize(
    ("suite", "config", "pinned"),
    [
        ("needlebench_v2", "atc_5", "a71f786315dc50fc"),
        ("needlebench_v2", "single_en_4k", "31d9a0f0d7e08313"),
        ("ruler", "niah_single_2_1k", "a8851d3651e871ba"),
        ("nolima", "hard_250", "1bf82f497713f8e1"),
        ("locomo", "all", "e416123c7cbbf4b1"),
        ("locomo", "adversarial", "21b01242ddbcdc44"),
        ("babilong", "qa2_0k", "f8a067bdfe8f1505"),
        ("vtcbench", "memory", "2a2b094d045fd03a"),
    ],
)
def test_the_same_sources_give_the_same_rows_however_they_were_named(
    build_both_ways, suite, config, pinned
):
    assert build_both_ways(suite, config) == [pinned, pinned]


def test_atc_from_upstreams_files_asks_about_the_two_ends(build_both_ways, tmp_path):
    build_both_ways("needlebench_v2", "atc_5")
    assert {row["hops"] for row in stored_rows(tmp_path / "by_path", "atc_5")} == {5}


# Earlier code built these from the same stand-ins, with `--official` and by their paths.
@pytest.mark.parametrize(
    ("suite", "config", "version", "hashes"),
    [
        ("needlebench_v2", "atc_5", 2, ["d07f7421985ad339", "5f42d128b818e6a9"]),
        ("needlebench_v2", "single_en_4k", 2, ["75f0b12dd5c66ab7", "75f0b12dd5c66ab7"]),
        ("nolima", "hard_250", 2, ["2c4da66126ac2fcb", "2c4da66126ac2fcb"]),
        ("locomo", "all", 2, ["10e367fb56aff94b", "10e367fb56aff94b"]),
        ("locomo", "adversarial", 2, ["00339b2ff89acfba", "00339b2ff89acfba"]),
        ("babilong", "qa2_0k", 2, ["fb9068528bab95ec", "fb9068528bab95ec"]),
        ("babilong", "qa2_0k", 1, ["97877a34c61d0a3c", "97877a34c61d0a3c"]),
        ("vtcbench", "memory", 2, ["820ef63d20d2064a", "bdb29abee6c06482"]),
    ],
)
def test_earlier_versions_keep_their_rows(build_both_ways, suite, config, version, hashes):
    assert build_both_ways(suite, config, version) == hashes


@pytest.mark.parametrize("fault", ["404", "SHA-256", "connection failed"])
def test_a_failed_download_names_the_file_and_the_way_out(serve, cli, tmp_path, fault):
    if fault == "SHA-256":
        serve(ruler.WORDING, "changed", repin=False)
    if fault == "connection failed":
        serve.stop()
    result = cli("build", "ruler", "vt_4k", "--official", "--out", tmp_path / "out")
    assert result.code == 2 and not (tmp_path / "out").exists()
    assert all(text in result.err for text in (fault, "constants.py", "--source wording=PATH"))


def test_the_hub_gets_the_users_token_and_github_does_not(serve, monkeypatch):
    serve_ruler(serve)
    monkeypatch.setenv("HF_TOKEN", "hf_gated")
    ruler.WORDS.fetch("words")
    assert set(serve.authorizations) == {None}
    ruler.ESSAYS.fetch("haystack")
    assert serve.authorizations[-1] == "Bearer hf_gated"
    serve.stop()
    with pytest.raises(longneedle.LongneedleError, match=r"connection failed.*sources..haystack"):
        nolima.BOOKS.fetch("haystack")


def serve_books(serve, monkeypatch, language, contents):
    for book, content in zip(shelf(language), contents, strict=False):
        pin = Pin("github", book["repository"], book["revision"], {book["file"]: None}, "", "")
        serve(pin, content)
        if isinstance(content, str):
            monkeypatch.setitem(book, "sha256", sha256(content))


def test_public_domain_books_are_fetched_only_as_far_as_needed(
    serve, monkeypatch, upstream, tmp_path
):
    names = ("pride_and_prejudice.txt", "sherlock_holmes.txt")
    serve_books(
        serve, monkeypatch, "en", [(upstream / "books" / name).read_bytes() for name in names]
    )
    options = {"sources": {"haystack": "public-domain"}, "samples": 1}
    [row] = build_verified(tmp_path / "out", "ruler", "niah_single_2_4k", **options)
    assert "universally acknowledged" in prompt(row)[:200] and len(serve.authorizations) == 1
    [row] = build_verified(tmp_path / "out", "ruler", "niah_single_2_200k", **options)
    assert "Sherlock" in prompt(row) and "Gutenberg" not in prompt(row)
    assert len(serve.authorizations) == 2
    longneedle.rebuild(tmp_path / "out", out=tmp_path / "copy")
    card = (tmp_path / "copy/README.md").read_text()
    assert "Jane Austen" in card and "these sources are public-domain: haystack" in card
    with pytest.raises(longneedle.LongneedleError, match="Could not download 1400-0"):
        longneedle.generate("ruler", "niah_single_2_400k", **options)


def test_a_shelf_that_runs_out_says_so(serve, monkeypatch, caplog):
    serve_books(serve, monkeypatch, "zh", [f"第{n}本书在这\n里结束。" for n in "一二三"])
    options = {"sources": {"haystack": "public-domain"}, "samples": 1}
    row = longneedle.generate("needlebench_v2", "single_zh_1k", **options)[0]
    assert "第三本书在这里结束。\n\n第一本" in prompt(row) and "reuse it" in caplog.text
