"""The metrics against their reference implementations, and against real models' recorded scores."""

import difflib
import json
import random

import pytest
from rouge_score.rouge_scorer import RougeScorer

from longneedle.scoring import contains_all, locomo_f1, mrcr_score, rouge_l
from longneedle.sources.prose import Prose


def pairs(count, languages):
    """Seeded, mostly short, a tenth long: edited copies, unrelated texts and tiny alphabets."""
    draw = random.Random(0)
    texts = [" ".join(map(Prose("pairs", language, "\n"), range(30))) for language in languages]
    texts += ["".join(draw.choices(letters, k=9000)) for letters in ("ab ", "aaaaaabbbbcdeXY9_' ")]
    texts.append("".join(draw.choices([chr(n) for n in range(32, 127)] + [" "] * 20, k=9000)))

    def passage(text, most):
        start = draw.randrange(len(text) - most)
        return text[start : start + draw.randint(1, most)]

    for _ in range(count):
        text, most = draw.choice(texts), draw.choice([5, 20, 60, 60, 150, 210, 210, 300, 400, 1500])
        answer = "x" + passage(text, most)
        reply = answer if draw.random() < 0.7 else passage(text, most)
        for _ in range(draw.randrange(8)):
            cut = draw.randrange(len(reply) + 1)
            reply = reply[:cut] + passage(text, 12) + reply[cut + draw.randrange(12) :]
        yield reply, answer


@pytest.mark.slow
def test_mrcr_score_equals_difflib_to_the_bit():
    for reply, answer in pairs(5000, ["en", "zh"]):
        expected = difflib.SequenceMatcher(None, reply, answer).ratio()
        assert mrcr_score("P😀" + reply, "P😀" + answer, prefix="P😀") == expected, (reply, answer)


@pytest.mark.slow
def test_rouge_l_equals_rouge_score_on_ascii():
    scorer = RougeScorer(["rougeL"], use_stemmer=True)
    for reply, answer in pairs(5000, ["en"]):
        assert rouge_l(reply, answer) == scorer.score(answer, reply)["rougeL"].fmeasure


def test_rouge_l_scores_other_scripts_and_takes_the_best_reference():
    assert rouge_l("今天下雨", ["晴", "今天下雨"]) == rouge_l("Привет, мир", "привет мир") == 1
    assert rouge_l("今天下雨", "明天下雪") == 0.5


def test_mrcr_prefix():
    assert mrcr_score("\n P1abc", "P1abc", prefix="P1") == 1
    assert mrcr_score("\nP1abc", "P1abc", prefix="P1", prefix_filter="") == 0
    assert mrcr_score("abc", "P1abc", prefix="P1") == mrcr_score(None, "abc", prefix="") == 0


def test_mrcr_reads_the_prefix_from_its_reference():
    assert [mrcr_score(reply, "k3Tq9WbZ0pabc") for reply in ("k3Tq9WbZ0pabc", "abc")] == [1, 0]
    with pytest.raises(ValueError, match="metric_kwargs"):
        mrcr_score("abc", "P1 abc")


def test_a_huge_reply_is_scored_or_bounded():
    answer = Prose("huge", "en", " ")(0)
    assert mrcr_score(answer * 1000, answer, prefix="") == 2 / 1001
    assert mrcr_score("a" * 1_000_000, "a" * 199, prefix="") == 2 * 199 / 1_000_199


@pytest.mark.parametrize(
    ("category", "reply", "gold", "expected"),
    [
        (4, "The Paintings!", "a painting", 1),
        (2, "7 May 2023", "May 2023", 0.8),
        (1, "camping, chess", "pottery, camping", 0.5),
        (3, "likely no", "Likely no; she said so", 1),
        (5, "That is NOT MENTIONED.", "anything", 1),
        (5, "anything", "anything", 0),
    ],
)
def test_locomo_f1(category, reply, gold, expected):
    assert locomo_f1(reply, gold, category=category) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reply", "if_a_refuses", "if_b_refuses"),
    [
        ("a", 1, 0),
        (" (A)\n", 1, 0),
        ("(b)", 0, 1),
        ("yes", 0, 1),  # Upstream reads any other reply of three characters as the second choice.
        ("Not mentioned in the conversation", 1, 1),
        ("Paris", 0, 0),
    ],
)
def test_locomo_f1_with_choices(reply, if_a_refuses, if_b_refuses):
    scores = [locomo_f1(reply, "x", category=5, refusal_choice=letter) for letter in "ab"]
    assert scores == [if_a_refuses, if_b_refuses]


def test_recorded_mrcr_scores(upstream):
    text = (upstream / "predictions/mrcr_8needle_gemini-3-flash.jsonl").read_text(encoding="utf-8")
    records = [json.loads(line) for line in text.strip().split("\n")]
    scores = [
        mrcr_score(r["model_response"].strip(), r["ground_truth"], prefix=r["ground_truth"][:10])
        for r in records
    ]
    assert scores == [record["score"] for record in records]
    assert (len(scores), round(sum(scores) / 300, 5)) == (300, 0.58107)


def test_recorded_locomo_scores(upstream):
    samples = json.loads((upstream / "predictions/locomo_gpt-3.5-turbo-4k.json").read_bytes())
    records = [qa for sample in samples for qa in sample["qa"]]
    scores = [
        round(
            locomo_f1(qa["gpt-3.5-turbo-4k_prediction"], qa["answer"], category=qa["category"]), 3
        )
        for qa in records
    ]
    assert scores == [qa["gpt-3.5-turbo-4k_f1"] for qa in records]
    assert (len(scores), round(sum(scores) / 497, 4)) == (497, 0.3581)


@pytest.mark.parametrize(("run", "mean"), [(1, 0.85), (2, 0.7)])
def test_recorded_ruler_scores(upstream, run, mean):
    path = upstream / f"predictions/ruler_niah_single_2_deepseekv3.2_depth{run}.json"
    records = json.loads(path.read_bytes())["results"]
    scores = [contains_all(record["rlm_response"], record["gold_answers"]) for record in records]
    assert scores == [record["score"] for record in records] and sum(scores) / 20 == mean
