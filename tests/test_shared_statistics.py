"""Intervals and probes, where a context shifts the difficulty of all its rows."""

import re
import zlib

import msgspec
import numpy as np
import pytest
from model_server import asked_text, completion

import longneedle
from longneedle.probing.search import Rule, Search, comparison_test
from longneedle.results.headlines import headline_figure

QUESTIONS = 16
STRATA = 12
# Each draws the chances of contexts around a mean. Scores within one correlate by 0.02, 0.3 and 1.
SHIFTS = {
    "slight": lambda draw, mean, size: draw.beta(49 * mean, 49 * (1 - mean), size),
    "strong": lambda draw, mean, size: draw.beta(2.3 * mean, 2.3 * (1 - mean), size),
    "all or nothing": lambda draw, mean, size: draw.random(size) < mean,
}


@pytest.mark.slow
@pytest.mark.parametrize("contexts", [4, 10, 31])
def test_intervals_cover_the_truth(contexts):
    built = longneedle.generate(
        "ruler", "niah_multikey_2_1k", samples=contexts * QUESTIONS, questions=QUESTIONS
    )
    rows = longneedle.run(built, model=lambda messages: "").rows
    versions = [[msgspec.structs.replace(row, score=score) for score in (0.0, 1.0)] for row in rows]
    draw = np.random.default_rng(0)
    for name, shift in SHIFTS.items():
        for truth in (0.5, 0.85):
            covered = 0
            for _ in range(300):
                are_right = draw.random(len(rows)) < shift(draw, truth, contexts).repeat(QUESTIONS)
                scored = [
                    own[right] for own, right in zip(versions, are_right.tolist(), strict=True)
                ]
                figure = headline_figure("ruler", scored)
                covered += figure.low <= truth <= figure.high
            assert covered >= 0.92 * 300, (name, truth)


def round_of(draw, shift, mean):
    return draw.random(STRATA * QUESTIONS) < shift(draw, mean, STRATA).repeat(QUESTIONS)


@pytest.mark.slow
@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize(
    ("scores", "right"), [([0.651, 0.651, 0.651], 4), ([0.9, 0.549, 0.9], 1)], ids=["flat", "dip"]
)
def test_a_probe_is_wrong_at_most_once_in_twenty(shift, scores, right):
    draw = np.random.default_rng(0)
    means = dict(zip([1, 2, 4], scores, strict=True))
    wrong = 0
    for _ in range(200):
        search = Search(list(means), STRATA, Rule(0.6, 0.05), questions=QUESTIONS)
        while length := search.next_length():
            found = round_of(draw, SHIFTS[shift], means[length])
            search.tests[length].add_round(found.tolist(), [QUESTIONS] * STRATA)
        wrong += search.estimate().likely != right
    assert wrong <= 10


def test_rows_of_one_context_would_mislead_if_they_counted_alone():
    def errors(context_sizes):
        draw = np.random.default_rng(0)
        wrong = 0
        for _ in range(100):
            strata = len(context_sizes)
            test = comparison_test(strata, 0.1, context_sizes[0])
            while not test.outcome:
                one, other = (round_of(draw, SHIFTS["all or nothing"], 0.9) for _ in range(2))
                test.add_round((1.0 * one - other).tolist(), context_sizes)
            wrong += test.outcome == "fails"
        return wrong

    assert errors([QUESTIONS] * STRATA) <= 5 < errors([1] * QUESTIONS * STRATA)


def test_a_context_that_is_half_unanswered_counts_as_half():
    test = Search([1], STRATA, Rule(0.6, 0.05), questions=2).tests[1]
    while not test.outcome:
        test.add_round([1.0, None] * STRATA, [2] * STRATA)
    assert test.outcome == "unanswered"


@pytest.mark.parametrize(
    ("suite", "options"),
    [
        ("ruler", {"tasks": "niah_multikey_[12]"}),
        ("niah", {"tasks": "facts", "distractors": 3}),
        ("mrcr", {"tasks": "4needle", "max_length": "4k"}),
        ("mrcr_v2", {"tasks": "2needle", "max_length": "4k"}),
        ("graphwalks", {"tasks": "parents", "max_length": "4k"}),
    ],
)
def test_a_probe_asks_whole_contexts(suite, options):
    asked = []

    def wrong(messages, context):
        asked.append(zlib.crc32(context.encode()))
        return "Final Answer: [none]"

    options = {"max_length": "1k", "threshold": 80, "questions": 4} | options
    found = longneedle.probe(wrong, suite, min_length=options["max_length"], **options)
    assert found.summary["probe"]["effective_length"] == 0
    assert len(asked) > 3 * len(set(asked)) >= 3 * STRATA - 6


def test_a_probe_counts_cached_tokens_apart_and_resumes(cli, model, tmp_path):
    answered = set()

    def respond(request):
        context = asked_text(request).rpartition("\n")[0]
        status, body, headers = completion(context, prompt_tokens=1000)
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": 900 * (context in answered)}
        answered.add(context)
        return status, body, headers

    model.respond = respond
    command = ["probe", "--tasks", "niah_multikey_2", "--max-length", "1k", "--set", "questions=4"]
    command += ["--model", "m", "--api-url", model.url, "--trust-prompts", "--tolerance", 10]
    printed = cli(*command, "--out", tmp_path).out
    sent = len(model.requests)
    cached = 900 * (sent - len(answered))
    assert f"{1000 * sent:,} prompt tokens, of which {cached:,} were cached" in printed
    assert cli(*command, "--out", tmp_path).out == printed and len(model.requests) == sent
    likely, cacheable = re.findall(r"[\d,]{4,}", cli(*command, "--dry-run").out.splitlines()[0])
    assert int(cacheable.replace(",", "")) == pytest.approx(
        0.75 * int(likely.replace(",", "")), abs=1
    )
