"""Rows that begin alike are asked together, and nothing else about a run suffers."""

import json
import os
import re
import threading
import time
import tracemalloc

import pytest
from helpers import HUNG_SECONDS
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import asked_text, completion

import longneedle
from longneedle.models import OpenAI, Request
from longneedle.running.order import order_of_asking


def shared_length(one, other):
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (These are texts, not paths.)


def characters_to_read(texts):
    return sum(
        len(text) - shared_length(before, text)
        for before, text in zip(["", *texts], texts, strict=False)
    )


def asked_in(dataset, **options):
    asked = {}

    def note(messages, id):
        asked[id] = "".join(message["content"] for message in messages)
        return ""

    longneedle.run(dataset, model=note, **options)
    return asked


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("ab", max_size=6), min_size=1, max_size=30))
def test_every_row_is_asked_once_and_after_its_leader(paths):
    contexts = ["".join(64 * letter for letter in path) for path in paths]
    requests = [Request(str(n), [], 1, context=c, context_id=c) for n, c in enumerate(contexts)]
    plan = order_of_asking(requests)
    ids = [planned.id for planned in plan]
    assert sorted(map(int, ids)) == list(range(len(paths)))
    ordered = [contexts[int(row_id)] for row_id in ids]
    assert characters_to_read(ordered) <= 1.02 * characters_to_read(sorted(contexts))
    for place, planned in enumerate(plan):
        assert ordered[place] not in ordered[:place] or ordered[place] == ordered[place - 1]
        if planned.leader:
            assert planned.leader in ids[:place]
            shared = shared_length(ordered[place], contexts[int(planned.leader)])
            assert shared >= 0.9 * planned.shared * len(ordered[place])


@pytest.mark.parametrize(
    ("suite", "config", "options", "saving"),
    [
        ("ruler", "niah_single_2_4k", {"samples": 100}, 1.8),
        ("needlebench_v2", "single_en_8k", {"samples": 2}, 1.8),
        ("ruler", "niah_multikey_2_2k", {"samples": 32, "questions": 8}, 6),
    ],
)
def test_the_order_reads_about_the_least(suite, config, options, saving):
    texts = list(asked_in(longneedle.generate(suite, config, **options).shuffle(seed=0)).values())
    assert characters_to_read(texts) <= 1.06 * characters_to_read(sorted(texts))
    assert sum(map(len, texts)) > saving * characters_to_read(texts)


def test_rows_that_share_nothing_keep_their_order_and_limit_takes_the_same():
    apart = longneedle.generate("ruler", "niah_multikey_3_1k", samples=40)
    assert list(asked_in(apart)) == list(apart["id"])
    grid = longneedle.generate("niah", "passkey_1k", samples=4)
    assert len({row_id.split("/")[1] for row_id in asked_in(grid, limit=11)}) == 11


def test_memory_does_not_grow_with_the_prompts(tmp_path):
    def peak(samples):
        longneedle.build("ruler", "niah_single_1_64k", samples=samples, out=tmp_path / str(samples))
        tracemalloc.start()
        longneedle.run(tmp_path / str(samples), model=lambda messages: "")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    # The further rows have 50 MB of text.
    assert peak(400) - peak(200) < 5_000_000


def test_the_window_is_still_met_from_below(model):
    rows = longneedle.generate("needlebench_v2", "single_en_32k", samples=1)

    def refuse_long(request):
        if len(asked_text(request)) > 14_000:
            return 400, {"error": {"message": "This model's maximum context length is 3000"}}, {}
        return completion("x")

    model.respond = refuse_long
    refused = {}
    for prefix_cache in (False, True):
        model.requests.clear()
        backend = OpenAI(
            "m", model.url, concurrency=1, trust_prompts=True, prefix_cache=prefix_cache
        )
        statuses = longneedle.run(rows, model=backend).summary["statuses"]
        refused[prefix_cache] = len(model.requests) - statuses["ok"]
    assert 0 < refused[True] <= refused[False] == 11  # These are the first length over it.


def stopped_after(count, rows, out):
    def stopping(messages, id):
        if len((out / "replies.jsonl").read_bytes().splitlines()) == count:
            raise KeyboardInterrupt
        return ""

    with pytest.raises(KeyboardInterrupt):
        longneedle.run(rows, model=stopping, out=out)
    return longneedle.score(rows, "*", out)


def test_a_stopped_run_has_no_score_and_a_range(tmp_path):
    summary = stopped_after(
        12, longneedle.generate("ruler", "niah_single_2_1k", samples=20), tmp_path
    )
    assert (summary["score"], summary["answered"], summary["rows"]) == (None, 12, 20)
    assert summary["low"] == 0 and summary["high"] > 8 / 20


def test_a_long_run_is_sorted_in_rounds_so_that_its_first_half_has_every_depth(tmp_path):
    rows = longneedle.generate("ruler", "niah_single_2_1k", samples=400)
    stopped_after(200, rows, tmp_path)
    asked = {
        json.loads(line)["id"] for line in (tmp_path / "replies.jsonl").read_text().splitlines()
    }
    depths = [depth for id, depth in zip(rows["id"], rows["depth"], strict=True) if id in asked]
    assert sum(depths) / 200 == pytest.approx(sum(rows["depth"]) / 400, abs=0.03)


class CachingServer:
    """Like vLLM's, its cache holds a prompt only once that has been read. A token is 4 letters."""

    def __init__(self, side_by_side):
        """A new text is answered only when so many new ones are at the server together."""
        self.read = [""]
        self.new_texts = 0
        self.lock = threading.Lock()
        self.together = threading.Barrier(side_by_side, timeout=HUNG_SECONDS)

    def __call__(self, request):
        text = asked_text(request)
        with self.lock:
            cached = max(shared_length(text, earlier) for earlier in self.read)
            is_new = cached < len(text) / 2
            self.new_texts += is_new
        if is_new:
            self.together.wait()
        time.sleep(0.2 * (1 - cached / len(text)))
        with self.lock:
            self.read.append(text)
        status, body, headers = completion("x", prompt_tokens=len(text) // 4)
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": cached // 4}
        return status, body, headers


@pytest.mark.parametrize(
    ("config", "options"),
    [("niah_multikey_2_2k", {"questions": 8}), ("niah_single_2_2k", {})],
)
def test_an_endpoints_cache_is_hit_as_the_dry_run_says(cli, model, tmp_path, config, options):
    longneedle.build("ruler", config, samples=32, out=tmp_path / "data", **options)
    command = ["run", tmp_path / "data", "*", "--model", "m", "--api-url", model.url]
    command += ["--trust-prompts", "--concurrency", 4, "--out"]
    planned = cli(*command, tmp_path / "a", "--dry-run").out
    allowed = int(re.search(r"\((\d+)%\) can be cached", planned)[1]) / 100
    shares = {}
    for name, flags in {"a": [], "b": ["--no-prefix-cache"]}.items():
        has_four_contexts_in_order = name == "a" and bool(options)
        model.respond = server = CachingServer(4 if has_four_contexts_in_order else 1)
        cli(*command, tmp_path / name, *flags)
        usage = longneedle.score(tmp_path / "data", "*", tmp_path / name)["usage"]
        shares[name] = usage["cached_tokens"] / usage["prompt_tokens"]
        if has_four_contexts_in_order:
            assert server.new_texts == 4
    assert shares["a"] == pytest.approx(allowed, abs=0.04) and shares["a"] > shares["b"]
    assert "cached" not in cli(*command, tmp_path / "c", "--dry-run", "--no-prefix-cache").out


def test_llama_cpp_gets_a_contexts_rows_one_at_a_time(model):
    model.pages = {"/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp"}]}}
    at_server = []
    seen = []

    def respond(request):
        context = asked_text(request)[:1000]
        at_server.append(context)
        seen.append(list(at_server))
        time.sleep(0.02)
        at_server.remove(context)
        return completion("x")

    model.respond = respond
    backend = OpenAI("m", model.url, trust_prompts=True)
    rows = longneedle.generate("ruler", "niah_multikey_2_1k", samples=24, questions=8)
    longneedle.run(rows, model=backend)
    longneedle.probe(backend, tasks="niah_multikey_2", max_length="1k", questions=4)
    assert all(len(set(contexts)) == len(contexts) for contexts in seen)
    assert max(map(len, seen)) > 1


def test_usage_and_cost_agree_everywhere(cli, model, tmp_path):
    def respond(request):
        status, body, headers = completion("x", prompt_tokens=1000)
        body["usage"] |= {"completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 800}}
        return status, body, headers

    model.respond = respond
    command = ["eval", "ruler", "niah_multikey_2_1k", "--samples", 4, "--model", "m", "--api-url"]
    done = cli(
        *command, model.url, "--trust-prompts", "--out", tmp_path, "--price", "1000,5000,100"
    )
    usage = longneedle.score(tmp_path / "dataset", "*", tmp_path)["usage"]
    assert usage.pop("seconds") > 0
    cost = (800 * 1000 + 3200 * 100 + 40 * 5000) / 1e6
    tokens = {"prompt_tokens": 4000, "cached_tokens": 3200, "completion_tokens": 40}
    assert usage == tokens | {"cost": pytest.approx(cost)}
    assert "3,200 of them cached" in done.out and "cost 1.32" in done.out
    page = (tmp_path / "report.html").read_text()
    assert "<td>3,200</td>" in page and "<td>1.32</td>" in page
    cli("report", tmp_path, "--out", tmp_path / "report.html", "--price", "1000")
    assert "<td>4.04</td>" in (tmp_path / "report.html").read_text()
    with pytest.raises(longneedle.LongneedleError, match="up to three numbers"):
        longneedle.score(tmp_path / "dataset", "*", tmp_path, price="cheap")
