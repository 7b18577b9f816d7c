"""The card serves a reader who has only `datasets` and `evaluate`."""

import ast
import json
import re
import zlib

import pytest
from helpers import READER, python, stored_rows
from markdown_it import MarkdownIt
from released.record import SMALL_PAGES, TALK

import longneedle
from longneedle.building.registry import SUITES
from longneedle.scoring.metric import METRICS

FEW_DEPTHS = {"depths": "0,100"}
# Each suite's builds. Their configs differ in size, so that a plain mean is not the headline.
BUILDS = {
    "babilong": [(["qa1_0k", "qa1_1k"], {"samples": 3}), (["qa2_0k"], {"samples": 7})],
    "graphwalks": [(["bfs_1k", "bfs_2k", "parents_1k"], {"samples": 5})],
    "locomo": [("*", {"sources": TALK})],
    "mrcr": [(["2needle_4k", "4needle_8k"], {"samples": 4})],
    "mrcr_v2": [(["2needle_4k"], {"samples": 9})],
    "needlebench_v2": [(["single_*_1k", "multi_reasoning_en_1k"], {"samples": 2, **FEW_DEPTHS})],
    "needlebench_v2 atc": [(["atc_2", "atc_4", "atc_16"], {"samples": 2})],
    "niah": [(["facts_1k", "passkey_1k"], {"samples": 2, **FEW_DEPTHS})],
    "nolima": [(["hard_250", "hard_500"], {"haystacks": 1, "depths": 50})],
    "ruler": [(["vt_1k", "vt_2k"], {"samples": 3}), (["fwe_1k"], {"samples": 8})],
    "vtcbench": [
        (["retrieval_100"], {"samples": 1, "depths": 100, **SMALL_PAGES}),
        (["memory"], {"sources": TALK, **SMALL_PAGES}),
    ],
    "vtcbench_wild": [
        (["default"], {"samples": 4, "lengths": 100, "sources": TALK, **SMALL_PAGES})
    ],
}
PLACEHOLDER = '"the model\'s reply"'


def code_of(card):
    """The card's programs: one that loads rows, and one for each suite that scores a model."""
    return re.findall(r"^```python\n(.*?)^```$", card, re.DOTALL | re.MULTILINE)


def some_right_replies(folder):
    """Whole, half and wrong replies, by the row's id."""
    replies = {}
    for config in json.loads((folder / "longneedle.json").read_text())["configs"]:
        for row in stored_rows(folder, config):
            gold = METRICS.get(row["metric"]).gold_reply(row["answers"])
            choices = [gold, gold, gold[: len(gold) // 2] + " or so", "I cannot tell."]
            replies[row["id"]] = choices[zlib.crc32(row["id"].encode()) % len(choices)]
    return replies


def first_line_of_score(cli, folder, replies):
    """Without its interval."""
    path = folder.parent / "predictions.json"
    path.write_text(json.dumps([{"id": key, "prediction": text} for key, text in replies.items()]))
    return cli("score", folder, "*", path).out.splitlines()[0].partition(" [")[0]


def test_every_suite_is_built():
    assert {name.split()[0] for name in BUILDS} == set(SUITES.names())


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILDS)
def test_the_cards_code_prints_the_headline(name, hub, cli, tmp_path):
    folder = tmp_path / "data"
    for configs, options in BUILDS[name]:
        longneedle.build(name.split()[0], configs, out=folder, **options)
    hub.cli("push", folder, "org/data", "--version", "1.0.0", "--allow-restricted")
    hub.cli("metrics", "push", "org")
    replies = some_right_replies(folder)
    unchanged = dict.fromkeys(replies, ast.literal_eval(PLACEHOLDER))
    wanted = [first_line_of_score(cli, folder, own) for own in (unchanged, replies)]
    assert wanted[0] != wanted[1] and "100.00%" not in wanted[1]

    on_the_hub = hub.repos["datasets/org/data"].at("v1.0.0")[1]["README.md"].decode()
    in_the_folder = (folder / "README.md").read_text(encoding="utf-8")
    for card, place in ((in_the_folder, folder), (on_the_hub, tmp_path)):
        loading, scoring = code_of(card)
        with_a_model = scoring.replace(PLACEHOLDER, 'REPLIES[row["id"]]')
        program = tmp_path / "reader.py"
        parts = [READER, f"REPLIES = {replies!a}", loading, scoring, with_a_model]
        program.write_text("\n".join(parts), encoding="utf-8")
        printed = python(program, env=hub.environment(token=""), cwd=place)
        assert printed.splitlines() == wanted


@pytest.mark.slow
def test_the_cards_code_follows_the_rule_for_unanswered_rows(tmp_path):
    longneedle.build("ruler", "vt_1k", out=tmp_path, samples=10)
    longneedle.build("ruler", "fwe_1k", out=tmp_path, samples=30)
    _, scoring = code_of((tmp_path / "README.md").read_text(encoding="utf-8"))
    rows = stored_rows(tmp_path, "vt_1k") + stored_rows(tmp_path, "fwe_1k")
    one_lost = {row["id"]: " ".join(row["answers"]) for row in rows} | {rows[0]["id"]: None}
    two_lost = one_lost | {rows[1]["id"]: "<think>Let me see"}
    programs = [scoring.replace(PLACEHOLDER, f'{own}[row["id"]]') for own in (one_lost, two_lost)]
    printed = python("-c", READER + "\n".join(programs), cwd=tmp_path).splitlines()
    assert [line.partition(": ")[2] for line in printed] == [
        "95.00%, 39 of 40 rows answered",
        "no score, 38 of 40 rows answered",
    ]
    summaries = [longneedle.score(tmp_path, "*", own) for own in (one_lost, two_lost)]
    assert [each["suites"]["ruler"]["headline"]["score"] for each in summaries] == [0.95, None]


@pytest.mark.parametrize("name", SUITES.names())
def test_every_task_says_what_it_asks(name):
    assert SUITES.get(name).tasks


def test_the_order_of_a_card(dataset):
    card = (dataset / "README.md").read_text(encoding="utf-8")
    headings = re.findall("^## (.*)", card, re.MULTILINE)
    assert headings[:4] == ["MRCR", "NeedleBench V2", "RULER", "VTCBench"]
    assert headings[-1] == "Signatures" and len(code_of(card)) == 5
    assert "| all four numbers of one key |" in card and "ORG/NAME" not in card
    examples = re.findall("^> (.*)", card, re.MULTILINE)
    assert len(examples) == 4 and all(100 < len(example) < 1200 for example in examples)


def test_a_users_text_stays_text_in_the_example(tmp_path):
    fact = "The <b>code</b> is 77.\n```python\nprint('hi')\n```\n# [a](b)"
    facts = [{"fact": fact, "question": "What is the code?", "answer": "77"}]
    longneedle.build("niah", "facts_1k", out=tmp_path, sources={"facts": facts}, depths=50)
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert r"\<b\>code\</b\> is 77. \`\`\`python print('hi') \`\`\` \# \[a\](b)" in card
    assert len(code_of(card)) == 2


@pytest.mark.parametrize(
    "text", ["_one_ and __two__", "~~struck~~", "snake_case_ __init__", "1. a"]
)
def test_a_users_marks_are_shown_as_typed(tmp_path, text):
    facts = [{"fact": f"The code is {text} here.", "question": "What is the code?", "answer": text}]
    longneedle.build("niah", "facts_1k", out=tmp_path, sources={"facts": facts}, depths=50)
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    page = MarkdownIt().enable(["strikethrough", "table"]).render(card)
    assert f"The code is {text} here." in page
    assert f"<p>Its answer: {text}</p>" in page
