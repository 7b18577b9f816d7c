import ast
import csv
import json
from collections import Counter

import pytest
from helpers import build_verified, prompt

import longneedle
from longneedle.core.hashing import sha256
from longneedle.core.sampler import Sampler
from longneedle.scoring import babilong_match
from longneedle.suites.babilong.solver import answer
from longneedle.suites.babilong.stories import tell_story


@pytest.mark.parametrize(
    ("task", "target", "reply", "score"),
    [
        ("qa1", "garden", "Mary is in the Garden. Not the office.", 1),
        ("qa1", "garden", "garden or office", 0),
        ("qa1", "garden", "Sure. garden", 0),
        ("qa3", "garden", "Before the office it was in the garden", 1),
        ("qa8", "milk,apple", "apple and milk", 1),
        ("qa6", "no", "I do not know", 1),
        ("qa7", "none", "none", 0),
    ],
)
def test_worked_scores(task, target, reply, score):
    question = "Where was the milk before the office?" * (task == "qa3")
    assert babilong_match(reply, target, task=task, question=question) == score


def test_recorded_scores(upstream):
    def lines(name):
        with (upstream / f"babilong/smollm2-360m_4k_{name}.csv").open(
            encoding="utf-8", newline=""
        ) as file:
            return list(csv.DictReader(file))

    right = Counter()
    for r in lines("predictions"):
        right[r["task"]] += babilong_match(
            r["output"], r["target"], task=r["task"], question=r["question"]
        )
    for line in lines("recorded_scores"):
        assert 100 * right[line["task"]] / int(line["rows"]) == pytest.approx(
            float(line["recorded_score"])
        )
    assert len(right) == 5


def test_the_solver_answers_babi(upstream):
    wrong, asked = [], 0
    for path in upstream.glob("babilong/qa*.txt"):
        for line in path.read_text().splitlines():
            number, text = line.split(" ", 1)
            if number == "1":
                facts = []
            if "\t" not in text:
                facts.append(text)
                continue
            asked += 1
            question, label, _ = text.split("\t")
            if set(answer(" ".join(facts), question).split(",")) != set(label.split(",")):
                wrong.append(path.name[:3])
    assert (asked, wrong) == (2_640, ["qa5", "qa5"])


@pytest.mark.parametrize("task", [f"qa{n}" for n in range(1, 11)])
def test_stories_are_solved_and_no_fixed_answer_does_well(task):
    stories = [tell_story(task, Sampler(task, n), 100) for n in range(300)]
    assert all(answer(" ".join(s.facts), s.question) == s.answer for s in stories)
    assert max(Counter(story.answer for story in stories).values()) < 0.58 * 300


def test_official_rows_keep_the_answer_that_cannot_score(tmp_path):
    story = "It rained.Mary got the milk there. No one came. Mary left the milk."
    row = {"input": story, "question": "How many objects is Mary carrying? ", "target": "none"}
    (path := tmp_path / "4k.json").write_text(json.dumps([row, row], indent=1))
    assert len(build_verified(tmp_path / "out", "babilong", "qa7_4k", sources={"rows": path})) == 2


def upstreams_parts(upstream, task):
    """The task's instruction, examples and closing words, read without our reader."""
    tree = ast.parse((upstream / "babilong/wording/prompts.py").read_text(encoding="utf-8"))
    [table] = [
        node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and node.targets[0].id == "DEFAULT_PROMPTS"
    ]
    parts = ast.literal_eval(table)[task]
    return [parts["instruction"], parts["examples"], parts["post_prompt"]]


# These are the prompts whose scores docs/reference/comparability.md gives.
@pytest.mark.parametrize(
    ("task", "checksum"), [("qa1", "df1dc544cbc1e5a0"), ("qa2", "0f4970fa6fe30133")]
)
def test_the_prompts_of_the_authors_recorded_run(upstream, tmp_path, task, checksum):
    sources = {"rows": upstream / "babilong", "wording": upstream / "babilong/wording"}
    rows = build_verified(tmp_path, "babilong", f"{task}_0k", sources=sources, samples=100)
    replies = upstream / f"babilong/smollm2-360m-instruct_{task}_0k_replies.csv"
    with replies.open(encoding="utf-8", newline="") as file:
        recorded = list(csv.DictReader(file))[:100]
    opening = "\n\n".join(upstreams_parts(upstream, task))
    for row, line in zip(rows, recorded, strict=True):
        facts = " ".join(needle["text"] for needle in row["needles"])
        question = line["question"].strip()
        assert prompt(row) == f"{opening}\n\n<context>\n{facts}\n</context>\n\nQuestion: {question}"
        assert (row["answers"], row["max_new_tokens"]) == ([line["target"]], 20)
    assert sha256("".join(map(prompt, rows)))[:16] == checksum


def test_babis_own_files(tmp_path):
    lines = [
        "1 Mary went to the garden.",
        "2 Where is Mary? \tgarden\t1",
        "3 Mary moved to the office.",
        "4 Where is Mary? \toffice\t3",
        "1 John went to the kitchen.",
        "2 Where is John? \tkitchen\t1",
    ]
    (folder := tmp_path / "babi").mkdir()
    path = folder / "qa1_single-supporting-fact_test.txt"
    path.write_text("\n".join(lines))
    (folder / "qa2_two-supporting-facts_test.txt").write_text("Not read for qa1.")
    sources = {"rows": folder}
    rows = build_verified(tmp_path / "out", "babilong", "qa1_0k", sources=sources)
    assert [len(row["needles"]) for row in rows] == [1, 2, 1]
    path.write_bytes("\r\n".join([*lines, ""]).encode("utf-8-sig"))
    longneedle.rebuild(tmp_path / "out", out=tmp_path / "copy", sources=sources)
    for config, cause in [
        ("qa1_1k", "Ask for qa1_0k"),
        ("qa2_0k", "line 1, does not start with a number"),
        ("qa3_0k", "no file for qa3"),
    ]:
        with pytest.raises(longneedle.LongneedleError, match=cause):
            longneedle.generate("babilong", config, sources=sources)


def test_a_users_wording_keeps_rows_exact(tmp_path, cli):
    wording = cli("wording", "babilong").out.replace("The facts of", "Read on. " * 60 + "Facts of")
    (path := tmp_path / "mine.toml").write_text(wording)
    options = {"sources": {"wording": path}, "samples": 20}
    rows = build_verified(tmp_path / "out", "babilong", "qa3_1k", **options)
    assert all(prompt(row).startswith("Read on. ") for row in rows)


def test_a_haystack_may_not_change_the_story(tmp_path):
    (path := tmp_path / "book.txt").write_text("It rained all day. Mary went to the garden. " * 99)
    with pytest.raises(longneedle.LongneedleError, match="would change a story"):
        longneedle.generate("babilong", "qa1_1k", sources={"haystack": path})
