import sys

import datasets
import pytest
from helpers import build_verified, problems_after, prompt
from PIL import Image

import longneedle
from longneedle.render import faces


@pytest.mark.slow
@pytest.mark.parametrize("config", ["retrieval_1k", "retrieval_completion_1k", "reasoning_250"])
def test_configs(tmp_path, config):
    rows = build_verified(tmp_path, "vtcbench", config, samples=1, depths=50, page_height=100)
    assert all(row["n_pages"] > 1 for row in rows)
    assert {row["metric"] for row in rows} == {"contains_all"}
    assert all(prompt(row).endswith(row["question"]) and not row["preamble"] for row in rows)
    assert len(rows) == (440 if "reasoning" in config else 12)


def test_memory_draws_an_empty_turn_and_shades_the_next(tmp_path, conversations):
    sources = {"conversations": conversations}
    build_verified(tmp_path, "vtcbench", "memory", sources=sources, image_format="png")
    row = datasets.load_dataset(str(tmp_path), "memory", split="test")[1]
    [box] = row["needles"][0]["boxes"]
    assert row["images"][0].getpixel((box["right"] - 1, box["top"])) == (144, 238, 144)
    assert row["metric"] == "rouge_l"


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["qwen2.5-vl", "qwen3-vl", "internvl3.5", "gpt-5"])
@pytest.mark.parametrize("length", ["4k", "5k", "8k", "32k"])
def test_a_ratio_of_2_is_met(rule, length):
    options = {"compression_ratio": 2, "visual_tokens": rule, "streaming": True}
    row = next(iter(longneedle.generate("vtcbench", f"retrieval_{length}", **options)))
    assert row["text_tokens"] / row["visual_tokens"] == pytest.approx(2, rel=0.1)
    assert row["compression_ratio"] == pytest.approx(
        row["text_tokens"] / row["visual_tokens"], abs=1e-4
    )
    assert row["images"][-1].size == (896, row["last_page_height"])


def test_a_default_page_holds_as_much_as_upstreams(upstream):
    options = {"sources": {"essays": upstream / "essays"}, "streaming": True}
    row = next(iter(longneedle.generate("vtcbench", "retrieval_4k", **options)))
    # Tesseract reads 8,946 characters on upstream's sample page of the same essays.
    assert row["page_starts"][1] == pytest.approx(8946, rel=0.1)


def test_wild(tmp_path, conversations):
    options = {"samples": 5, "lengths": "1k,2k", "sources": {"conversations": conversations}}
    rows = build_verified(tmp_path, "vtcbench_wild", "default", **options)
    assert len({row["id"] for row in rows}) == 15 and len({str(row["style"]) for row in rows}) > 10
    for streaming in (False, True):
        splits = datasets.load_dataset(str(tmp_path), streaming=streaming)
        assert list(splits) == ["Retrieval", "Reasoning", "Memory"]
        row = next(iter(splits["Retrieval"]))
        assert isinstance(row["images"][0], Image.Image) and row["images"][0].size == (896, 896)
        assert (
            row["problem"].startswith(("What is", "List")) and row["answers"][0] in row["_context"]
        )
    more = longneedle.generate(
        "vtcbench_wild", "default", split="Reasoning", **options | {"samples": 6}
    )
    assert more["id"][:5] == [row["id"] for row in splits["Reasoning"]]


@pytest.mark.slow
def test_wild_without_locomo_says_so(caplog):
    assert list(longneedle.generate("vtcbench_wild", "default", streaming=True)) == [
        "Retrieval",
        "Reasoning",
    ]
    assert "There is no Memory split" in caplog.text


@pytest.mark.parametrize(
    ("suite", "config", "settings"),
    [
        ("needlebench_v2", "single_zh_1k", {"depths": 50, "quality": 10}),
        (
            "needlebench_v2",
            "atc_4",
            {"font": "times", "background": "#202020", "text_color": "#ffffff"},
        ),
        ("ruler", "vt_2k", {"compression_ratio": 3}),
        ("mrcr", "2needle_4k", {"keep_line_breaks": True}),
    ],
)
def test_any_suite_can_be_drawn(tmp_path, suite, config, settings):
    [row, *_] = build_verified(tmp_path, suite, config, samples=1, images=True, **settings)
    own = {key: value for key, value in settings.items() if key == "depths"}
    assert row["messages"] == longneedle.generate(suite, config, samples=1, **own)[0]["messages"]
    assert all(needle["boxes"] for needle in row["needles"])


def test_verify_catches_faults_in_the_pages(tmp_path):
    build_verified(tmp_path, "ruler", "niah_single_2_8k", samples=1, images=True, quality=25)
    for change, problem in [
        (lambda row: row["images"].pop(), "images, and its text fills"),
        (lambda row: row["images"].insert(0, row["images"].pop(1)), "page 0 does not show"),
        (lambda row: row["images"][1].update(bytes=b"junk"), "page 1 does not show"),
        (lambda row: row["needles"][0]["boxes"][0].update(left=999), "its needles is not"),
        (lambda row: row.update(question="?"), "its question is not"),
    ]:
        assert problem in problems_after(tmp_path, "niah_single_2_8k", change)


def test_show_saves_outlined_pages(cli, tmp_path):
    assert cli("show", "vtcbench", "retrieval_1k", "--pages", tmp_path).code == 0
    colours = Image.open(tmp_path / "page-000.png").getcolors(1000)
    assert (208, 0, 0) in [colour for _, colour in colours]


def test_without_the_extra_the_error_gives_the_install_line(cli, tmp_path, monkeypatch):
    faces.versions.cache_clear()
    monkeypatch.setitem(sys.modules, "PIL", None)
    result = cli("build", "vtcbench", "retrieval_1k", "--out", tmp_path)
    assert result.code == 2 and 'pip install ".[render]"' in result.err
