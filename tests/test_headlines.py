"""A headline is comparable only if nothing differs from upstream, and else says what does."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import stored_rows
from model_server import completion
from released.record import QUESTIONS, TALK
from upstream_server import RIGHT_REPLY, serve_babilong, serve_needlebench, serve_ruler

import longneedle
from longneedle.models import OpenAI, Reply

QUOTED = ["qa1_0k", "qa2_0k", "qa3_0k", "qa4_0k", "qa5_0k"]


def headline_of(summary):
    [suite] = summary["suites"].values()
    return suite["headline"]


def kinds(summary):
    headline = headline_of(summary)
    assert headline["comparable"] == (headline["reasons"] == [])
    return {reason["kind"] for reason in headline["reasons"]}


@pytest.fixture
def evaluate(serve, model, tmp_path):
    """Builds BABILong as upstream has it, asks an endpoint as upstream does, and scores it."""
    serve_babilong(serve, ["0k", "2k"])
    model.respond = lambda request: completion(RIGHT_REPLY)

    def run(configs=QUOTED, build=None, endpoint=None, **asking):
        options = {"official": True} | (build or {})
        longneedle.build("babilong", configs, out=tmp_path / "data", **options)
        asked = OpenAI("m", model.url, retries=0, **endpoint or {})
        return longneedle.run(
            tmp_path / "data", model=asked, out=tmp_path / "run", **asking
        ).summary

    return run


def test_upstreams_rows_asked_upstreams_way_are_comparable(evaluate, cli, tmp_path):
    summary = evaluate([*QUOTED, "qa6_0k"])
    headline = headline_of(summary)
    assert 0 < headline["low"] < 1 and headline["strict"].items() <= headline.items()
    assert {key: headline[key] for key in ("label", "score", "high", "comparable", "reasons")} == {
        "label": "mean of qa1 to qa5 at 0k",
        "score": 1,
        "high": 1,
        "comparable": True,
        "reasons": [],
    }
    assert next(iter(summary)) == "suites" and "plain mean" in summary["label"]
    first, second, *_ = cli("score", tmp_path / "data", "*", tmp_path / "run").out.splitlines()
    assert first.startswith("BABILong, mean of qa1 to qa5 at 0k: 100.00% [")
    assert second == "  comparable with published scores"
    card = (tmp_path / "data/README.md").read_text()
    assert "It is comparable with published scores if the model is asked" in card


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ({"configs": QUOTED[:4]}, {"tasks"}),
        ({"configs": [*QUOTED, "qa1_2k"]}, {"tasks", "lengths"}),
        ({"build": {"official": False, "samples": 100}}, {"sources", "wording"}),
        ({"build": {"samples": 11}}, {"rows"}),
        ({"build": {"samples": 12}}, set()),
        ({"build": {"row_set": 100}}, set()),
        ({"build": {"generator_version": 1}}, {"rows", "wording"}),
        ({"build": {"max_new_tokens": 64}}, {"reply_room"}),
        ({"build": {"max_new_tokens": 64}, "max_new_tokens": 20}, set()),
        ({"max_new_tokens": 64}, {"reply_room"}),
        ({"endpoint": {"extra": {"max_tokens": 64}}}, {"reply_room"}),
        ({"endpoint": {"extra": {"max_tokens": None}}}, {"reply_room"}),
        ({"endpoint": {"extra": {"temperature": 0.7}}}, {"decoding"}),
        ({"endpoint": {"extra": {"temperature": None}}}, {"decoding"}),
        ({"endpoint": {"extra": {"repetition_penalty": 1.1}}}, {"decoding"}),
        ({"endpoint": {"extra": {"user": "me"}}}, set()),
        ({"limit": 3}, {"rows"}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_each_difference_is_a_reason_of_its_kind(evaluate, change, wanted):
    assert kinds(evaluate(**change)) == wanted


def test_a_server_that_refuses_greedy_decoding(evaluate, model):
    refusal = {"error": {"message": "Unsupported value: 'temperature' does not support 0."}}
    model.respond = lambda asked: (400, refusal, {}) if "temperature" in asked else completion("x")
    assert kinds(evaluate()) == {"decoding"}


def test_rows_without_an_answer(evaluate, model):
    def fail_one_row(request):
        text = request["messages"][0]["content"]
        return (500, {}, {}) if "qa3" in text and "rained 0 " in text else completion(RIGHT_REPLY)

    model.respond = fail_one_row
    summary = evaluate()
    assert kinds(summary) == {"unanswered"}
    assert headline_of(summary)["score"] == pytest.approx(59 / 60) == summary["score"]


def test_a_headline_with_no_answer_has_no_score(dataset, cli, tmp_path):
    (path := tmp_path / "replies.csv").write_text("id,prediction\natc_2/nth_ancestor/0,x\n")
    headline = headline_of(longneedle.score(dataset, "atc_*", path))
    assert (headline["score"], headline["comparable"]) == (None, False)
    assert ": no score [" in cli("score", dataset, "atc_*", path).out.splitlines()[0]


def test_only_a_run_that_records_its_decoding_is_comparable(evaluate, tmp_path):
    class Greedy:
        identity = {"model": "mine", "temperature": 0}  # noqa: RUF012

        def replies(self, requests):
            return (Reply(request.id, RIGHT_REPLY) for request in requests)

    evaluate()
    data = tmp_path / "data"
    replies = {row["id"]: RIGHT_REPLY for name in QUOTED for row in stored_rows(data, name)}
    assert kinds(longneedle.score(data, "*", replies)) == {"decoding"}
    assert kinds(longneedle.run(data, model=lambda messages: RIGHT_REPLY).summary) == {"decoding"}
    assert kinds(longneedle.run(data, model=Greedy()).summary) == set()
    excluded = longneedle.score(data, "*", tmp_path / "run", exclude=[next(iter(replies))])
    assert kinds(excluded) == {"rows"}


def test_a_dataset_in_memory_is_comparable_until_it_is_filtered(serve, model):
    serve_babilong(serve)
    rows = longneedle.generate("babilong", QUOTED, official=True)
    endpoint = OpenAI("m", model.url)
    assert kinds(longneedle.run(rows, model=endpoint).summary) == set()
    assert kinds(longneedle.run(rows.select(range(59)), model=endpoint).summary) == {"rows"}


def test_ruler_needs_the_models_tokenizer_and_its_prefill(serve, model, tmp_path):
    serve_ruler(serve)
    partial = {"tasks", "lengths", "rows"}

    def reasons(prefill, **options):
        rows = longneedle.generate("ruler", "vt_4k", official=True, samples=1, **options)
        summary = longneedle.run(rows, model=OpenAI("m", model.url), prefill=prefill).summary
        return kinds(summary) - partial

    assert reasons(prefill=False) == {"tokenizer", "prefill"}
    assert reasons(prefill=True, tokenizer="cl100k_base") == set()
    assert reasons(prefill=True, tokenizer="cl100k_base", num_hops=2) == {"settings"}
    assert reasons(prefill=True, tokenizer="cl100k_base", headroom=500) == {"settings"}


def test_needlebench_allows_more_room_but_not_less(serve, model):
    serve_needlebench(serve)
    rows = longneedle.generate("needlebench_v2", "atc_4", official=True)
    for room, wanted in ((None, set()), (30_000, set()), (512, {"reply_room"})):
        summary = longneedle.run(rows, model=OpenAI("m", model.url), max_new_tokens=room).summary
        assert kinds(summary) - {"lengths"} == wanted


def test_mrcr_v2_is_sampled_at_temperature_1(model):
    rows = longneedle.generate("mrcr_v2", "8needle_8k", samples=1)
    assert "decoding" in kinds(longneedle.run(rows, model=OpenAI("m", model.url)).summary)
    sampling = OpenAI("m", model.url, extra={"temperature": 1})
    assert "decoding" not in kinds(longneedle.run(rows, model=sampling).summary)


def test_a_partial_headline_says_so_in_its_own_line_everywhere(cli, model, tmp_path):
    label = "average (1 of 13 tasks, 1 of 6 lengths)"
    endpoint = ["--model", "m", "--api-url", model.url]
    done = cli("eval", "ruler", "vt_4k", "--samples", 2, *endpoint, "--out", tmp_path)
    assert f"RULER, {label}: " in done.out.splitlines()[0]
    assert "not comparable" in done.out.splitlines()[1]
    body = (tmp_path / "dataset/README.md").read_text().split("\n---\n")[1]
    assert body.split("\n\n")[1].startswith(f"**RULER, {label}**")
    assert label in (tmp_path / "report.html").read_text(encoding="utf-8")
    longneedle.report(tmp_path / "run", tmp_path / "again.html", tables=tmp_path / "tables")
    with (tmp_path / "tables/scores.csv").open(encoding="utf-8-sig") as file:
        assert any(label in line and "paper" in line for line in csv.reader(file))


def test_rows_of_an_earlier_release_are_vouched_for_once_built_again(cli, model, tmp_path):
    release = shutil.copytree(Path(__file__).parent / "released/fa125c1", tmp_path / "release")
    data, run = release / "dataset", release / "run"

    def reasons():
        return json.dumps(headline_of(longneedle.score(data, "qa2_0k", run))["reasons"])

    assert "before 0.3" in reasons()
    answered = longneedle.score(data, "qa2_0k", run)["answered"]
    longneedle.build("babilong", "qa2_0k", out=data, samples=2, generator_version=2)
    options = ["--model", "m", "--api-url", model.url, "--limit", 4, "--out", run]
    assert cli("run", data, "qa2_0k", *options).code == 0
    assert len(model.requests) == 2 - answered < 2 and "before 0.3" not in reasons()
    assert "**RULER, average (" in (data / "README.md").read_text(encoding="utf-8")


def documented_commands():
    page = (Path(__file__).parents[1] / "docs/how-to/reproducing.md").read_text(encoding="utf-8")
    return re.findall(r"\| `longneedle (eval .*)` \|", page)


def named(sources):
    return ["--source", *(f"{name}={path}" for name, path in sources.items())]


# What makes each command small, and lets it run with no download.
ONE_SAMPLE = ["--samples", 1]
SMALLER = {
    "ruler": ["--tokenizer", "o200k_base", *named(QUESTIONS), *ONE_SAMPLE],
    "nolima": ["--tokenizer", "o200k_base", "--set", "depths=50", "haystacks=1"],
    "locomo": named(TALK),
    "mrcr_v2": ["--samples", 5, "--set", "questions=1"],
}


@pytest.mark.slow
@pytest.mark.parametrize("command", documented_commands(), ids=lambda text: text.split()[1])
def test_a_documented_command_has_the_papers_tasks_and_asks_as_it_does(
    command, cli, model, tmp_path
):
    arguments = [word for word in shlex.split(command) if word != "--official"]
    arguments += SMALLER.get(arguments[1], ONE_SAMPLE)
    if arguments[1:3] == ["needlebench_v2", "*_128k"]:
        arguments += ["--set", "depths=50"]
    model.respond = lambda request: completion("x")
    assert cli(*arguments, "--model", "m", "--api-url", model.url, "--out", tmp_path).code == 0
    found = kinds(longneedle.score(tmp_path / "dataset", "*", tmp_path / "run"))
    # These come of the built-in sources, and of the command's being made small.
    assert {"sources"} <= found <= {"sources", "wording", "rows", "settings", "reply_room"}


def test_eval_takes_published_rows_that_cannot_be_cut(serve, cli, model, tmp_path):
    serve_babilong(serve, ["2k"])
    command = ["eval", "babilong", "qa1_2k", "--official", "--model", "m", "--api-url", model.url]
    assert cli(*command, "--out", tmp_path / "a").code == 0
    assert "Drop --headroom" in cli(*command, "--headroom", 9, "--out", tmp_path / "b").err
