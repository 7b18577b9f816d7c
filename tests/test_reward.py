"""The reward and the strict figure, tried by honest models and by cheats."""

import json
import re

import evaluate
import pytest
from helpers import stored_rows, write_jsonl

import longneedle
from longneedle.scoring import reward
from longneedle.scoring.metric import METRICS
from longneedle.sources.wording import data_toml
from longneedle.store.installed_metrics import install_metrics
from longneedle.suites.nolima.needle_sets import DATA

ONE_CELL = {"lengths": "1k", "depths": "50"}
TRAINABLE = [
    ("ruler", "niah_single_2_1k", {}),
    ("ruler", "niah_single_3_1k", {}),
    ("ruler", "niah_multikey_1_1k", {}),
    ("ruler", "niah_multivalue_1k", {}),
    ("ruler", "niah_multiquery_1k", {}),
    ("ruler", "vt_1k", {}),
    ("ruler", "cwe_2k", {}),
    ("ruler", "fwe_1k", {}),
    ("needlebench_v2", "single_en_4k", ONE_CELL),
    ("needlebench_v2", "single_zh_4k", ONE_CELL),
    ("needlebench_v2", "multi_retrieval_en_4k", {"lengths": "2k"}),
    ("needlebench_v2", "multi_reasoning_zh_4k", {"lengths": "2k", "depths": "50"}),
    ("needlebench_v2", "atc_4", {}),
    *(("babilong", f"qa{number}_1k", {}) for number in (1, 5, 6, 7, 8, 10)),
    ("graphwalks", "bfs_1k", {}),
    ("mrcr", "4needle_4k", {}),
    ("mrcr_v2", "4needle_4k", {}),
    ("niah", "facts_1k", {"depths": "50", "distractors": 3}),
    ("niah", "passkey_1k", {"depths": "50"}),
    ("vtcbench", "retrieval_1k", {"depths": "50", "images": False}),
]
NAMES = data_toml(DATA / "needles.toml")["names"]


def rewards(rows, write):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return reward([write(row) for row in rows], **columns)


def gold(row):
    return METRICS.get(row["metric"]).gold_reply(row["answers"])


def echo(row):
    return "\n".join(message["content"] for message in row["messages"])


@pytest.mark.parametrize(("suite", "config", "options"), TRAINABLE)
def test_an_answer_earns_and_a_cheat_does_not(suite, config, options):
    dataset = longneedle.generate(suite, config, split="train", samples=3, **options)
    rows = list(dataset.remove_columns([c for c in dataset.column_names if c == "images"]))[:12]
    every_gold = " or ".join(map(gold, rows))
    honest = [
        lambda row: row["completion"],
        gold,
        lambda row: f"<think>It could be {every_gold}.</think>\n\n{gold(row)}",
    ]
    for write in honest:
        assert set(rewards(rows, write)) == {1}
    for write in (echo, lambda row: f"<think>It is {gold(row)}", lambda row: ""):
        assert set(rewards(rows, write)) == {0}
    if len(set(map(gold, rows))) > 2:
        assert set(rewards(rows, lambda row: every_gold)) == {0}


@pytest.mark.parametrize(
    ("metric", "answers", "reply", "expected"),
    [
        ("contains_all", ["5840213"], "The secret number of the red fox is 5840213.", 1),
        ("contains_all", ["5840213"], "**5840213**, as stated in paragraph 3.", 1),
        ("contains_all", ["5840213"], "5840213 or 1200977", 0),
        ("contains_all", ["5840213"], "12009775840213", 0),
        ("contains_all", ["5840213"], "Answer: 1200977\nAnswer: 5840213, 7001234", 0),
        ("contains_all", ["111222", "333444"], "1. 111222\n2. 333444", 1),
        ("contains_all", ["111222", "333444"], "111222 and 999888", 0.5),
        ("contains_all", ["111222", "333444"], "111222, 999888, 333444", 0),
        ("contains_any", ["Yuki"], "Yuki has been there, since Yuki lives in Dresden.", 1),
        ("contains_any", ["Yuki"], "It is Stuart, or perhaps Yuki.", 0),
        ("contains_any", ["Yuki"], "stuart katie veronica gary megan yuki calvin", 0),
        ("contains_any", ["Yuki"], "StuartKatieYuki", 0),
        ("contains_all", ["琥珀罗盘"], "青岚岛的宝物是琥珀罗盘。", 1),
        ("contains_all", ["琥珀罗盘"], "琥珀罗盘、天青酒杯、青铜王冠、流光短剑", 0),
        ("boxed_match", ["Ann Lee"], r"So \boxed{Ann Lee}. Final answer: \boxed{Ann Lee}", 1),
        ("boxed_match", ["Ann Lee"], r"\boxed{Bo Ray} or \boxed{Ann Lee}", 0),
        ("set_f1", ["a1"], "Final Answer: [a1, b2, c3, d4, e5, f6]", 0),
    ],
)
def test_replies(metric, answers, reply, expected):
    assert reward([reply], answers=[answers], metric=[metric]) == [expected]


@pytest.mark.parametrize(("suite", "mark"), [("mrcr", 10), ("mrcr_v2", 12)])
def test_a_short_sentence_is_no_copy(suite, mark):
    rows = list(longneedle.generate(suite, "2needle_4k", samples=10))
    sentence = "It was the best of all the things that we have seen in the town, said the manager."

    def write(row):
        return row["answers"][0][:mark] + sentence

    metric = METRICS.get(rows[0]["metric"])
    assert any(metric.score(write(r), r["answers"], json.loads(r["metric_kwargs"])) for r in rows)
    assert set(rewards(rows, write)) == {0}


def test_missing_columns_are_named():
    with pytest.raises(ValueError, match="needs the column `metric`"):
        reward(["a"], answers=[["a"]])
    with pytest.raises(ValueError, match="one value for each of 2 replies"):
        reward(["a", "b"], answers=[["a"]], metric="contains_all")


@pytest.mark.parametrize(
    ("suite", "config", "options"),
    [("nolima", "main_1k", {"haystacks": 1}), ("vtcbench", "reasoning_250", {"images": False})],
)
def test_a_list_of_all_names_scores_and_the_verdict_says_so(cli, tmp_path, suite, config, options):
    data = tmp_path / "data"
    longneedle.build(suite, config, out=data, depths="50", **options)
    rows = stored_rows(data, config)
    replies = [gold(row) if n % 4 == 0 else ", ".join(NAMES) for n, row in enumerate(rows)]
    records = [{"id": row["id"], "prediction": r} for row, r in zip(rows, replies, strict=True)]
    file = write_jsonl(tmp_path / "replies.jsonl", records)
    [result] = longneedle.score(data, config, file)["suites"].values()
    assert result["headline"]["score"] == 1
    assert result["headline"]["strict"]["score"] == pytest.approx(0.25)
    printed = cli("score", data, config, file).out
    assert re.match(r".*100\.00%.*; strict 25\.00%", printed)
    assert re.search(r"the flag does_not_commit .* touches 75% of the rows", printed)
    install_metrics()
    columns = {name: [row[name] for row in rows] for name in ("metric", "metric_kwargs", "needles")}
    answers = [row["answers"] for row in rows]
    computed = evaluate.load("reward").compute(predictions=replies, references=answers, **columns)
    assert computed == {"reward": pytest.approx(0.25)}
