"""Servers that cut prompts, and servers that only seem to. They count with a real tokenizer."""

import json
import os

import pytest
import tiktoken
from model_server import completion

import longneedle
from longneedle.models import OpenAI, Reply

WINDOW = 1500
OLLAMA = {
    "/v1/models": {"data": [{"id": "m:latest"}]},
    "/api/ps": {"models": [{"name": "m:latest", "context_length": WINDOW}]},
}


def tokens(request):
    text = "\n".join(message["content"] for message in request["messages"])
    return 10 + len(tiktoken.get_encoding("cl100k_base").encode(text))


def without_first_turns(request):
    messages = list(request["messages"])
    while tokens({"messages": messages}) > WINDOW:
        del messages[0]
    return tokens({"messages": messages})


def serve(model, count):
    model.respond = lambda request: completion("x", prompt_tokens=count(request))


def measured(model, rows, out=None, **options):
    endpoint = OpenAI("m", model.url, concurrency=1, **options)
    return list(longneedle.run(rows, model=endpoint, out=out).to_pandas().answered)


@pytest.fixture(scope="module")
def rows():
    configs = ["niah_single_2_1k", "niah_single_2_2k"]
    return longneedle.generate("ruler", configs, samples=3)


@pytest.mark.parametrize("pages", [{}, OLLAMA], ids=["silent", "stated"])
@pytest.mark.parametrize(
    "count",
    [
        lambda r: min(tokens(r), WINDOW),
        lambda r: tokens(r) if tokens(r) < WINDOW else WINDOW // 2,
    ],
)
def test_cut_rows_are_not_measured_even_at_one_length(model, rows, pages, count):
    model.pages = pages
    serve(model, count)
    assert measured(model, rows) == [True] * 3 + [False] * 3
    assert measured(model, rows.select([3, 4, 5])) == [False] * 3


@pytest.mark.parametrize(
    "count",
    [
        lambda r: min(tokens(r), 1850),  # It cuts 4% of a row.
        lambda r: min(int(1.3 * tokens(r)), 2048),  # It cuts to more tokens than we count.
    ],
)
def test_a_cut_that_hardly_shows_in_the_count(model, rows, count):
    serve(model, count)
    assert measured(model, rows) == [True] * 3 + [False] * 3


@pytest.mark.parametrize("pages", [{}, OLLAMA], ids=["silent", "stated"])
def test_dropped_turns_are_not_measured(model, pages):
    model.pages = pages
    serve(model, without_first_turns)
    assert not any(measured(model, longneedle.generate("mrcr", "2needle_4k", samples=3)))


@pytest.mark.parametrize(
    ("count", "checks"),
    [
        (lambda r: tokens(r) + 300, 2),
        (lambda r: int(0.6 * tokens(r)), 4),
        (lambda r: 1000, 2),  # A retrieval system reports its own prompt.
        (lambda r: 1000 + tokens(r) % 7, 2),
        (lambda r: 0, 0),
    ],
)
def test_whole_prompts_are_measured_for_few_more_requests(model, rows, count, checks):
    serve(model, count)
    assert all(measured(model, rows))
    assert len(model.requests) == len(rows) + checks


def test_a_server_may_leave_cached_tokens_out_of_its_count(model):
    seen = [""]

    def uncached(request):
        text = request["messages"][0]["content"]
        shared = max(len(os.path.commonprefix([text, earlier])) for earlier in seen)  # noqa: RUF071
        seen.append(text)
        return tokens({"messages": [{"content": text[shared:]}]})

    serve(model, uncached)
    rows = longneedle.generate("ruler", ["niah_single_2_1k", "niah_single_2_2k"], samples=12)
    assert all(measured(model, rows)) and len(model.requests) <= len(rows) + 8


def test_a_quota_that_ends_during_a_check_loses_no_reply(model, rows):
    def respond(request):
        if tokens(request) < 500:
            return 429, {"error": {"code": "insufficient_quota"}}, {}
        return completion("x", prompt_tokens=tokens(request))

    model.respond = respond
    assert all(measured(model, rows)) and len(model.requests) == len(rows) + 1


def test_only_endpoints_are_checked_and_they_can_be_trusted(model, rows):
    class Retriever:
        @property
        def identity(self):
            return {"model": "retriever"}

        def replies(self, requests):
            return (Reply(request.id, "x", prompt_tokens=1024) for request in requests)

    assert longneedle.run(rows, model=Retriever()).to_pandas().answered.all()
    model.pages = OLLAMA
    serve(model, lambda r: min(tokens(r), WINDOW))
    assert all(measured(model, rows, trust_prompts=True)) and len(model.requests) == len(rows)


def test_a_cut_row_scores_nothing_is_explained_and_is_asked_again(cli, model, tmp_path):
    def echo(window):
        return lambda r: completion(str(r["messages"]), prompt_tokens=min(tokens(r), window))

    command = ["eval", "ruler", "niah_single_2_2k", "--samples", 3, "--out", tmp_path]
    command += ["--model", "m", "--api-url", model.url]
    model.respond = echo(1024)
    printed = cli(*command).out
    assert "2k (prompt truncated)" in printed or "2k not measured" in printed
    assert "--trust-prompts" in printed and "below 2k" not in printed
    assert longneedle.score(tmp_path / "dataset", "*", tmp_path / "run")["score"] is None
    model.respond = echo(4096)
    assert "truncated" not in cli(*command).out
    assert longneedle.score(tmp_path / "dataset", "*", tmp_path / "run")["score"] == 1


def test_a_probe_stops_at_a_window_that_cuts(model):
    model.respond = lambda r: completion(str(r["messages"]), prompt_tokens=min(tokens(r), WINDOW))
    options = {"tasks": "niah_single_2", "min_length": "1k", "max_length": "2k", "tolerance": 10}
    found = longneedle.probe(OpenAI("m", model.url), "ruler", **options).summary["probe"]
    assert (found["stopped"], found["low"], found["window"]["tokens"]) == ("window", 1024, WINDOW)


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/v1/models": {"data": [{"id": "a"}, {"id": "m", "max_model_len": 4096}]}}, 4096),
        ({"/v1/models": {"data": [{"id": "m.gguf", "meta": {"n_ctx": 2048}}]}}, 2048),
        (OLLAMA, WINDOW),
        ({"/v1/models": {"data": [{"id": "other", "max_model_len": 4096}]}}, None),
        ({"/v1/models": b"<html>"}, None),
        ({}, None),
    ],
)
def test_the_window_that_a_server_states(model, pages, window):
    model.pages = pages
    assert OpenAI("m", model.url).served_window() == window


def test_an_older_folders_cut_rows_are_told_from_their_counts(model, rows, tmp_path):
    serve(model, lambda r: 1024)
    rows = rows.select([3, 4, 5])
    assert all(measured(model, rows, tmp_path, trust_prompts=True))
    record = json.loads((tmp_path / "run.json").read_text())
    request = {key: record["request"][key] for key in ("model", "mode", "extra")}
    older = {"format_version": 2, "request": request, "configs": record["configs"]}
    (tmp_path / "run.json").write_text(json.dumps(older))
    assert "truncated the prompt" in str(longneedle.score(rows, "*", tmp_path))
