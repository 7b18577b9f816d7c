import json
import re
import zlib
from collections import Counter

import numpy as np
import pytest
from helpers import prompt
from model_server import asked_text, completion

import longneedle
from longneedle.probing.search import Rule, Search, comparison_test
from longneedle.probing.simulation import simulate

SMALL = {"tasks": "niah_single_[12]", "min_length": 512, "max_length": "4k"}
FLAGS = ["--tasks", "niah_single_2", "--min-length", 512, "--max-length", "4k"]


def reader(characters, asked=None):
    def model(messages):
        text = messages[-1]["content"]
        if asked is not None:
            asked.append(text)
        return text if len(text) < characters else "I do not know."

    return model


def endpoint(server, respond=lambda text: completion(text)):
    server.respond = lambda request: respond(asked_text(request))
    return ["--model", "m", "--api-url", server.url, "--retries", 0]


@pytest.mark.parametrize(
    ("scores", "right"),
    [
        ([0.655, 0.655, 0.655, 0.655], {8}),  # Every length tempts a wrong fail.
        ([0.655, 0.655, 0.545, 0.9], {2}),  # It dips, and rises again.
        ([0.99, 0.99, 0.99, 0.0], {4}),
    ],
)
def test_the_answer_is_right_on_the_hardest_curves(scores, right):
    random, lengths = np.random.default_rng(0), [1, 2, 4, 8]
    unequal = np.linspace(-1, 1, 12)
    chances = {n: s + unequal * min(s, 1 - s) for n, s in zip(lengths, scores, strict=True)}
    answers = [simulate(chances, lengths, Rule(0.6, 0.05), random)[0] for _ in range(200)]
    assert np.mean([answer in right for answer in answers]) >= 0.94


@pytest.mark.parametrize(("gap", "wrong"), [(0, "fails"), (-0.1, "passes")])
def test_a_comparison_errs_at_most_once_in_twenty(gap, wrong):
    random, outcomes = np.random.default_rng(0), []
    for _ in range(200):
        test = comparison_test(12, 0.1)
        while not test.outcome:
            test.add_round(random.choice([-1, 0, 1], 12, p=[0.1 - gap, 0.8 + gap, 0.1]).tolist())
        outcomes.append(test.outcome)
    assert outcomes.count(wrong) <= 14


def test_a_cliff_is_found_reported_and_rebuilt(tmp_path):
    asked = []
    results = longneedle.probe(reader(5000, asked), out=tmp_path / "run", **SMALL)
    found, frame = results.summary["probe"], results.to_pandas()
    assert [found[key] for key in ("effective_length", "low", "high")] == [1024] * 3
    assert (found["stopped"], found["prompt_tokens"]) == ("decided", frame.n_tokens.sum())
    assert frame.target_tokens.max() == 2048 and frame.task.value_counts().nunique() == 1
    last = frame.iloc[-1]
    rows = longneedle.Generator("ruler", samples=100_000)
    assert prompt(rows.row(last.config, int(last["index"]))) == asked[-1]
    longneedle.report(tmp_path / "run", tmp_path / "report.html")
    assert "prompt tokens by length" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_it_resumes_without_asking_twice(tmp_path):
    asked, stop = [], [70]

    def model(messages):
        if len(asked) in stop:
            raise KeyboardInterrupt
        return reader(5000, asked)(messages)

    model = longneedle.models.Function(model, "reader")
    with pytest.raises(KeyboardInterrupt):
        longneedle.probe(model, out=tmp_path, **SMALL)
    stop.clear()
    found = longneedle.probe(model, out=tmp_path, **SMALL).summary["probe"]
    whole = []
    assert longneedle.probe(reader(5000, whole), **SMALL).summary["probe"]["low"] == found["low"]
    assert asked == whole
    with pytest.raises(longneedle.LongneedleError, match="another seed"):
        longneedle.probe(model, out=tmp_path, seed=1, **SMALL)


def test_a_higher_budget_goes_on_with_the_generator_version_that_the_probe_began_with(tmp_path):
    asked = []
    options = {"out": tmp_path, **SMALL}
    begun = longneedle.probe(reader(10**6, asked), generator_version=1, budget=10_000, **options)
    resumed = longneedle.probe(reader(10**6, asked), budget=30_000, same_model=True, **options)
    assert begun.summary["rows"] < resumed.summary["rows"] == len(asked)
    assert "generator:1" in resumed.summary["signature"]


def test_the_budget_is_never_passed():
    found = longneedle.probe(reader(10**6), budget=40_000, **SMALL).summary["probe"]
    assert 35_000 < found["prompt_tokens"] <= 40_000
    assert (found["stopped"], found["low"], found["high"]) == ("budget", 512, 4096)


def test_a_window_is_not_an_effective_length(cli, model, tmp_path):
    refusal = "This model's maximum context length is 1500 tokens. However, you requested 2040."

    def respond(text):
        return (400, {"error": {"message": refusal}}, {}) if len(text) > 5500 else completion(text)

    done = cli("probe", *endpoint(model, respond), *FLAGS, "--out", tmp_path, "--json")
    found = json.loads(done.out)["probe"]
    assert (done.code, found["stopped"], found["window"]["tokens"]) == (0, "window", 1500)
    assert (found["low"], found["high"]) == (1024, 4096) and "at least 1k" in found["text"]


def test_a_servers_fault_decides_nothing(cli, model, tmp_path):
    def respond(text):
        return (504, b"timeout", {}) if len(text) > 5500 else completion(text)

    done = cli("probe", *endpoint(model, respond), *FLAGS, "--out", tmp_path, "--json")
    assert (done.code, json.loads(done.out)["probe"]["high"]) == (1, 4096)


def test_a_probe_that_has_decided_exits_0_whatever_failed(cli, model, tmp_path):
    def respond(text):
        return (400, b"no", {}) if len(model.requests) == 40 else completion(text)

    done = cli("probe", *endpoint(model, respond), *FLAGS, "--out", tmp_path, "--json")
    summary = json.loads(done.out)
    assert summary["statuses"]["failed"] > 0
    assert (done.code, summary["probe"]["stopped"]) == (0, "max_length")


def test_nolima_is_judged_against_its_base():
    def model(messages):
        text = messages[-1]["content"]
        knows = zlib.crc32(re.findall(r"[^\n.:]*\?", text)[-1].encode()) % 3
        return text if knows and len(text) < 7000 else "Nobody."

    found = longneedle.probe(model, "nolima", max_length="4k", tolerance=5).summary["probe"]
    assert found["effective_length"] == 1000 and 0.4 < found["threshold"] < 0.7


@pytest.mark.parametrize(("second", "code"), [("same", 0), ("broken", 3)])
def test_against(cli, model, tmp_path, second, code):
    options = [*endpoint(model), "--tasks", "niah_single_2", "--length", 512, "--tolerance", 5]
    model.respond = lambda r: completion("no" if r["model"] == "broken" else asked_text(r))
    assert cli("probe", *options, "--against", second, "--out", tmp_path).code == code
    assert len(model.requests) < 300
    assert cli("report", tmp_path, tmp_path / "against", "--out", tmp_path / "r.html").code == 0


def test_a_dry_run_sends_nothing(cli, model):
    costs = json.loads(cli("probe", *endpoint(model), *FLAGS, "--dry-run", "--json").out)
    assert 0 < costs["likely"] < costs["worst"] and not model.requests


@pytest.mark.parametrize("suite", ["needlebench_v2", "mrcr"])
def test_other_suites_need_a_threshold(suite):
    with pytest.raises(longneedle.LongneedleError, match="threshold="):
        longneedle.probe(reader(0), suite)
    found = longneedle.probe(reader(0), suite, threshold=80, min_length="8k").summary["probe"]
    assert (found["effective_length"], found["stopped"]) == (0, "decided")


def test_the_defaults_need_no_source(caplog):
    found = longneedle.probe(reader(0)).summary["probe"]
    assert (found["effective_length"], len(found["tasks"])) == (0, 11)
    assert "qa_1, qa_2" in caplog.text


def outcomes_with_missing_rows(right, missing, trials=100):
    """Of a length with a bar of 85.6 and a tolerance of 2. Each row is right, missing or wrong."""
    random = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(trials):
        test = Search([1], 13, Rule(0.856, 0.02)).tests[1]
        while not test.outcome:
            draws = random.random(13)
            test.add_round([None if d > 1 - missing else float(d < right) for d in draws])
        outcomes[test.outcome] += 1 / trials
    return outcomes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "missing", "wrong"),
    [
        (0.81, 0.08, "passes"),  # Its answered rows score 88.
        (0.835, 0.03, "passes"),
        (0.80, 0.08, "fails"),  # Its missing rows might all be right.
        (0.92, 0.06, "unanswered"),  # It often dips under 90% answered, early on.
        (0.60, 0.06, "unanswered"),
    ],
)
def test_unanswered_rows_count_against_either_claim(right, missing, wrong):
    assert outcomes_with_missing_rows(right, missing)[wrong] <= 0.05


def test_a_length_that_is_mostly_unanswered_is_given_up():
    assert outcomes_with_missing_rows(0.5, 0.5, trials=20).keys() == {"unanswered"}


def test_one_name_for_every_row_has_no_effective_length(tmp_path):
    name = longneedle.generate("nolima", "main_250", depths="50", haystacks=1)[0]["answers"][0]
    found = longneedle.probe(lambda messages: name, "nolima", max_length="4k").summary["probe"]
    assert (found["stopped"], found["effective_length"]) == ("chance", 0)
    configs = ["main_250", "main_500", "main_1k", "main_2k"]
    longneedle.build("nolima", configs, out=tmp_path, depths="50", haystacks=2)
    results = longneedle.run(tmp_path, model=lambda messages: name)
    assert 0 < results.summary["score"] < 0.15
    assert "cannot be told from chance" in results.summary["suites"]["nolima"]["effective_length"]


def outcome_of(values_of_a_round, bar, tasks=1):
    test = Search([1], 12, Rule(bar, 0.02), tasks=tasks).tests[1]
    while not test.outcome:
        test.add_round(values_of_a_round)
    return test.outcome


def test_a_length_is_decided_by_the_rule_of_every_other_score():
    assert outcome_of([0.0] * 8 + [None] * 4, bar=0.85) == "fails"
    assert outcome_of([1.0] * 10 + [None] * 2, bar=0.3) == "unanswered"
    assert outcome_of([1.0] * 11 + [None], bar=0.3) == "passes"
    assert outcome_of([1.0] * 10 + [0.0, None], bar=0.85) == "unanswered"
    assert outcome_of([1.0] * 11 + [None], bar=0.8, tasks=12) == "unanswered"


def test_a_probe_that_measured_nothing_exits_1(cli, model, tmp_path):
    assert cli("probe", *FLAGS, *endpoint(model), "--window", 100, "--out", tmp_path).code == 1


@pytest.mark.parametrize("options", [{}, {"against": "same", "length": 512}])
def test_a_probe_whose_budget_is_spent_is_not_rewritten(tmp_path, monkeypatch, options):
    model = longneedle.models.Function(reader(10**6), "reader")
    options = options | {"tasks": "niah_single_2", "budget": 6_000, "out": tmp_path}
    options |= {"against": model} if "against" in options else {"max_length": "1k"}
    longneedle.probe(model, **options)
    monkeypatch.setattr("longneedle.store.location.Location.write", None)
    assert longneedle.probe(model, **options).summary["probe"]["stopped"] == "budget"
