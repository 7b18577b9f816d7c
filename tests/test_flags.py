import difflib
import json
import re
from pathlib import Path

import evaluate
import pytest
from helpers import stored_rows
from hypothesis import given
from hypothesis import strategies as st

import longneedle
from longneedle import scoring
from longneedle.core.rows import BriefRow, PlacedNeedle
from longneedle.models import Reply
from longneedle.results.row_scores import score_row
from longneedle.results.stored_scores import StoredScores
from longneedle.scoring.metric import METRICS
from longneedle.scoring.reasoning import opens_reasoning, split_reasoning
from longneedle.scoring.rewards import SCORE_FUNCTIONS
from longneedle.scoring.sequence_ratio import UpperBound, sequence_ratio
from longneedle.store.installed_metrics import install_metrics

CASES = [
    json.loads(line)
    for line in (Path(__file__).parent / "cases/replies.jsonl").open(encoding="utf-8")
]


@pytest.mark.parametrize("case", CASES)
def test_the_cases(case):
    options = case.get("options", {})
    needles = [
        PlacedNeedle(f"so {name} said", "distractor", 0, 0, 0, None)
        for name in case.get("distractors", [])
    ]
    row = BriefRow(
        **dict.fromkeys(BriefRow.__struct_fields__)
        | {
            "id": "a/b/0",
            "suite": "none",
            "cluster": "c",
            "extra": {},
            "answer_prefix": "",
            "answers": case["answers"],
            "needles": needles,
        }
        | {"metric": case["metric"], "metric_kwargs": json.dumps(options)}
    )
    reply = Reply(row.id, case["reply"])
    scored = score_row(row, reply, StoredScores())
    assert (
        scored.score
        == getattr(scoring, case["metric"])(case["reply"], case["answers"], **options)
        == case["want"]
    )
    flags = [flag for flag in scored.flags if flag != "does_not_commit"]
    assert flags == ([case["flag"]] if case["flag"] else [])
    assert scored.answered == (case["flag"] != "only_reasoning")


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("<thinking>", "</thinking>"),
        ("<thought>", "</thought>"),
        ("<seed:think>", "</seed:think>"),
        ("<mm:think>", "</mm:think>"),
        ("<ifm|think_fast>", "</ifm|think_fast>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
        ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
        ("Here is my thought process:", "Here is my response:"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("analysis", "assistantfinal"),
        (" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
        (" to=self", "assistant to=user"),
        ("<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"),
        ("<ctrl1>", "<ctrl2>"),
        ("<|think|>", "<|/think|>"),
        ("<|reasoning_start|>", "<|reasoning_end|>"),
    ],
)
def test_reasoning_closed_unclosed_and_opened_by_the_template(opening, closing):
    assert split_reasoning(f"{opening}Maybe 7.{closing}8")[0] == "8"
    assert split_reasoning(f"Maybe 7.{closing}8")[0] == "8" or closing.startswith("Here")
    assert split_reasoning(f"{opening}Maybe 7.")[0] == ""


def test_only_messages_to_the_user_are_the_answer():
    to_self, to_user = (
        f"<|eom|><|start|>assistant to={who}<|message|>" for who in ("self", "user")
    )
    assert split_reasoning(" to=user<|message|>8<|eot|>")[0] == "8"
    assert split_reasoning(f" to=self<|message|>6{to_self}7{to_user}8{to_self}9")[0] == "8"


def test_plain_text_is_not_reasoning():
    for text in (
        "I think <b>7</b>.",
        "analysis shows 7",
        "[1] a thought",
        "<answer>7</answer>",
        "my response is 7",
        "Call send(to=user) or send(to=self).",
    ):
        assert split_reasoning(text) == (text, "")
    assert split_reasoning("It is 7. Here is my response: see above")[0].startswith("It is 7")
    assert opens_reasoning("<|assistant|>\n<think>\n") and not opens_reasoning(
        "<think>\n</think>\n"
    )


@pytest.mark.parametrize(
    ("suite", "config", "options", "wrong"),
    [
        ("ruler", "niah_multikey_1_1k", {}, lambda text: text.split()[-1]),
        ("nolima", "hard_250", {"depths": 0, "haystacks": 1}, lambda text: text),
        (
            "needlebench_v2",
            "multi_reasoning_en_1k",
            {"depths": 0},
            lambda text: "\\boxed{" + re.search(r"[A-Z]\w+ [A-Z]\w+", text)[0] + "}",
        ),
        ("mrcr", "2needle_3k", {}, lambda text: text),
    ],
)
def test_each_suite_knows_its_distractors(suite, config, options, wrong):
    rows = longneedle.generate(suite, config, samples=2, **options)
    misled = {
        row["id"]: wrong(next(n["text"] for n in row["needles"] if n["role"] != "target"))
        for row in rows
    }
    result = longneedle.score(rows, config, misled)
    assert result["configs"][config]["flags"] == {"gave_a_distractors_value": len(rows)}
    gold = METRICS.get(rows[0]["metric"]).gold_reply
    assert (
        longneedle.score(rows, config, {row["id"]: gold(row["answers"]) for row in rows})["flags"]
        == {}
    )


@given(
    st.text("ab\n", max_size=6),
    st.integers(0, 60),
    st.text("ab\n", max_size=6),
    st.text("ab\n", min_size=1, max_size=9),
)
def test_shortening_a_repeat_changes_no_ratio(before, count, after, gold):
    reply = before + "\n" * count + after
    assert sequence_ratio(reply, gold) == difflib.SequenceMatcher(None, reply, gold).ratio()


def test_no_reply_stops_scoring(dataset):
    rows = stored_rows(dataset, "2needle_8k")
    loops = ["\n" * 2**20, "".join(sorted(set(rows[1]["answers"][0][10:]))) * 10 + "by " * 2**21]
    replies = {
        row["id"]: row["answers"][0][:10] + loop for row, loop in zip(rows, loops, strict=True)
    }
    result = longneedle.score(dataset, "2needle_8k", replies)
    assert result["score"] < 0.01 and result["answered"] == 2
    bound = sequence_ratio("ab" * 100_000, "ab" * 90)
    assert isinstance(bound, UpperBound) and bound == 2 * 180 / 200_180
    for name in SCORE_FUNCTIONS:
        for reply in ("y" * 2**20, "\\boxed{" * 2**16, "<think>" * 2**16, "a," * 2**18):
            assert getattr(scoring, name)(reply, "k3Tq9WbZ0p gold") < 0.01


def test_modules_take_a_datasets_own_columns():
    install_metrics()
    rows, metric = longneedle.generate("mrcr", "2needle_3k", samples=4), evaluate.load("mrcr_score")
    perfect = [answers[0] for answers in rows["answers"]]
    columns = {"references": rows["answers"], "metric_kwargs": rows["metric_kwargs"]}
    assert metric.compute(predictions=perfect, **columns) == {"mrcr_score": 1}
    assert metric.compute(predictions=[p[10:] for p in perfect], **columns) == {"mrcr_score": 0}
    with pytest.raises(ValueError, match="does not start with the prefix given"):
        metric.compute(
            predictions=perfect, references=rows["answers"], **json.loads(rows[0]["metric_kwargs"])
        )


def test_the_signature_tells_subsets_apart(dataset):
    ids = [row["id"] for row in stored_rows(dataset, "atc_2")]
    signatures = {
        longneedle.score(dataset, "atc_2", {ids[3]: ""}, exclude=left)["signature"]
        for left in ([], ids[:1], ids[1:2])
    }
    signatures.add(longneedle.run(dataset, "atc_2", model=str, limit=2).summary["signature"])
    assert len(signatures) == 4
