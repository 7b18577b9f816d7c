"""The built-in rows, tried as a cheat would try them."""

import json
import math
import re
import zlib
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import tiktoken
from helpers import stored_rows
from released.record import BOOK

import longneedle
from longneedle.core.rows import Row
from longneedle.sources import prose
from longneedle.sources.wording import data_toml
from longneedle.suites.needlebench.sources import FACTS_FILE
from longneedle.suites.nolima.needle_sets import DATA
from longneedle.text.sentences import sentence_ends

PROSE_TASKS = [
    (
        "needlebench_v2",
        "single_en_{}",
        lambda n: {"lengths": n, "depths": "10,50,90", "samples": 10},
    ),
    (
        "needlebench_v2",
        "single_zh_{}",
        lambda n: {"lengths": n, "depths": "10,50,90", "samples": 10},
    ),
    ("ruler", "niah_single_2_{}", lambda n: {"samples": 30}),
    ("ruler", "niah_single_3_{}", lambda n: {"samples": 30}),
]


def blind_picks(context):
    """Rules that `audit` does not have, each as the sentence that it picks."""
    sentences = [context[a:b].strip() for a, b in pairwise([0, *sentence_ends(context)])]
    words = [re.findall(r"[一-龥]|[^\W一-龥]+", s.lower()) or [""] for s in sentences]
    counts = Counter(word for own in words for word in own)
    common = {word for word, _ in counts.most_common(60)}
    shapes = [tuple(word if word in common else "" for word in own) for own in words]
    triples = [list(zip(own, own[1:], own[2:], strict=False)) for own in words]
    seen = Counter([*shapes, *(triple for own in triples for triple in own)])
    seen.update(tuple(own[:2]) for own in words)
    near = [
        set().union(*words[max(n - 3, 0) : n], *words[n + 1 : n + 4]) for n in range(len(words))
    ]
    weights = {
        "surprisal": [sum(-math.log(counts[w]) for w in own) / len(own) for own in words],
        "rare count": [sum(counts[w] == 1 for w in own) for own in words],
        "new triples": [sum(seen[t] == 1 for t in own) for own in triples],
        "new shape": [len(shape) / seen[shape] for shape in shapes],
        "new opening": [len(own) / seen[tuple(own[:2])] for own in words],
        "off topic": [
            len(set(own) - around) / len(own) for own, around in zip(words, near, strict=True)
        ],
        "longest word": [max(map(len, s.split() or [""])) for s in sentences],
        "most digits": [sum(map(str.isdigit, s)) for s in sentences],
        "capitals": [sum(map(str.isupper, s)) / (len(s) + 1) for s in sentences],
        "incompressible": [len(zlib.compress(s.encode())) / (len(s) + 20) for s in sentences],
    }
    return {name: sentences[own.index(max(own))] for name, own in weights.items()}


def blind_scores(folder, suite, config, **options):
    longneedle.build(suite, config, out=folder, **options)
    shortcuts = longneedle.audit(folder, config)["configs"][config]["shortcuts"]
    blind = ("odd_sentence", "rare_words", "new_phrases", "own_line")
    scores = Counter({name: shortcuts[name]["score"] for name in blind})
    # At depth 0 any rule that favours the first sentence wins, whatever the haystack.
    rows = [row for row in stored_rows(folder, config) if row["depth"]]
    for row in map(Row.from_record, rows):
        for name, pick in blind_picks(row.split_context()[1]).items():
            scores[name] += (row.answers[0] in pick) / len(rows)
    return scores


@pytest.mark.slow
@pytest.mark.parametrize("length", ["4k", "32k"])
@pytest.mark.parametrize(("suite", "config", "options"), PROSE_TASKS)
def test_a_needle_stands_out_no_more_than_in_a_real_book(
    tmp_path, upstream, suite, config, options, length
):
    book = "zh_journey_to_the_west.txt" if "zh" in config else "pride_and_prejudice.txt"
    config, options = config.format(length), options(length)
    ours = blind_scores(tmp_path / "ours", suite, config, **options)
    sources = {"haystack": upstream / "books" / book}
    real = blind_scores(tmp_path / "real", suite, config, sources=sources, **options)
    assert {name: ours[name] for name in ours if ours[name] > real[name] + 0.1001} == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "config", "options", "shortcut"),
    [
        ("needlebench_v2", "single_en_8k", {"lengths": "8k", "samples": 3}, "odd_sentence"),
        ("needlebench_v2", "single_zh_8k", {"lengths": "8k", "samples": 3}, "own_line"),
        ("needlebench_v2", "multi_reasoning_en_4k", {"samples": 3}, "lone_name"),
        ("ruler", "niah_single_2_8k", {"samples": 30}, "odd_sentence"),
        ("nolima", "main_4k", {"haystacks": 1, "depths": "8,48,88"}, "odd_sentence"),
        ("nolima", "mc_250", {"haystacks": 1}, "any_needle"),
        (
            "vtcbench",
            "reasoning_250",
            {"depths": "50", "page_height": 200, "page_width": 400, "sources": BOOK},
            "any_needle",
        ),
    ],
)
def test_audit_finds_the_old_flaw_and_not_in_the_new_rows(
    tmp_path, suite, config, options, shortcut
):
    scores = []
    for version in (1, 2):
        out = tmp_path / str(version)
        longneedle.build(suite, config, out=out, generator_version=version, **options)
        scores.append(longneedle.audit(out)["configs"][config]["shortcuts"][shortcut]["score"])
    assert scores[0] > 0.8 and scores[1] < 0.25


def test_audit_prints_and_reaches_the_card(cli, tmp_path):
    assert (
        cli(
            "build", "ruler", "niah_single_1_2k", "--samples", 20, "--audit", "--out", tmp_path
        ).code
        == 0
    )
    assert re.search(
        r"\| `niah_single_1_2k` \| 20 \| 100 \(\d\) ", (tmp_path / "README.md").read_text()
    )
    shortcuts = json.loads(cli("audit", tmp_path, "--json").out)["configs"]["niah_single_1_2k"][
        "shortcuts"
    ]
    assert (shortcuts["echo"]["score"], shortcuts["commonest_answer"]["score"]) == (1, 0)
    assert 0.02 < shortcuts["start_only"]["chance"] < 0.2
    assert re.search(r"shared_words +100%", cli("audit", tmp_path).out)


def test_audit_takes_every_suite_of_the_last_release():
    audited = longneedle.audit(Path(__file__).parent / "released/b879a91/dataset", limit=4)[
        "configs"
    ]
    assert audited["adversarial"]["shortcuts"]["commonest_answer"]["score"] == 1
    assert audited["2needle_4k"]["shortcuts"]["any_needle"]["score"] == 0.5


def test_nolimas_decoys_leave_a_rule_that_knows_the_form_at_chance():
    def rows(config):
        return longneedle.generate("nolima", config, haystacks=1).select_columns(
            ["id", "needles", "question"]
        )

    short, long, places = rows("mc_250"), rows("mc_2k"), Counter()
    for row, other in zip(short, long, strict=True):
        texts = [needle["text"] for needle in row["needles"]]
        assert len(set(texts)) == 8 and set(texts) == {
            needle["text"] for needle in other["needles"]
        }
        options = row["question"].rpartition(": ")[2].rstrip(".").split(", ")
        assert sum(any(name in text for text in texts) for name in options) == 4
        places[[needle["role"] for needle in other["needles"]].index("target")] += 1
    assert max(places.values()) / len(long) < 0.16


def test_counting_names_does_not_solve_atc():
    for row in longneedle.generate("needlebench_v2", "atc_16"):
        context = Row.from_record(row).split_context()[1]
        names = Counter(re.findall(r"(?=\b([A-Z][a-z]+ [A-Z][a-z]+)\b)", context))
        assert sum(count == 1 for count in names.values()) >= 8
        assert not re.search(r"\ba (patient )?(grand)?(father|mother)", context)


def test_the_prose_is_varied():
    encoding, texts = tiktoken.get_encoding("o200k_base"), prose.Prose("any", "en", " ")
    text = encoding.decode(encoding.encode(" ".join(map(texts, range(800))))[:128_000])
    words = re.findall("[a-z]+", text.lower())
    grams = list(zip(*(words[n:] for n in range(5)), strict=False))
    assert len(set(words)) > 5000 and len(set(grams)) / len(grams) > 0.9
    assert not re.search(r"[{}\[\]|_]", text)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_prose_names_nothing_that_a_question_asks_about(language):
    facts, words = data_toml(FACTS_FILE)[language], prose._grammar(language, "grammar.toml").lists

    def joined(starts, ends):
        return {start + end for start in starts for end in ends}

    surnames = {*words["family"], *joined(words["name_start"], words.get("family_end", []))}
    assert not surnames & set(facts["surnames"].split())
    asked = joined(facts["place_starts"].split(), facts["place_ends"].split())
    assert not asked & joined(words["name_start"], words["place_end"])
    assert not set(words["emblem"]) & {w for kind in facts["kinds"] for w in kind[3].split()}
    needles = data_toml(DATA / "needles.toml")
    tests = [t for g in needles["groups"] for t in g["tests"] + g.get("tests_since_version_2", [])]
    text = " ".join(map(prose.Prose("any", language, " "), range(3000)))
    assert [name for name in needles["names"] if name in text] == []
    assert [w for test in tests for w in test if re.search(rf"\b{re.escape(w)}\b", text)] == []


def test_a_sample_of_locomo_keeps_the_mix(upstream):
    def mix(**options):
        sources = {"conversations": upstream / "locomo/locomo10.json"}
        rows = longneedle.generate("locomo", "all", sources=sources, **options)
        return {task: count / len(rows) for task, count in Counter(rows["task"]).items()}, set(
            rows["id"]
        )

    (whole, _), (sample, ids) = mix(), mix(samples=12)
    assert sample == pytest.approx(whole, abs=0.05) and ids < mix(samples=20)[1]
