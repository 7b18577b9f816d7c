"""What real servers answer, and what a run makes of it. The messages are cut to what matters."""

import json
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import HUNG_SECONDS, prompt, stored_rows
from model_server import asked_text, completion

import longneedle
from longneedle.models import traffic
from longneedle.models.server_errors import classify

CASES = [json.loads(line) for line in (Path(__file__).parent / "cases/server_replies.jsonl").open()]


@pytest.fixture
def run(cli, model, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "_FIRST_WAIT", 0.001)

    def call(*arguments, config="niah_multivalue_1k", data=dataset):
        defaults = ["--model", "m", "--api-url", model.url, "--out", tmp_path / "run"]
        result = cli("run", data, config, *defaults, *arguments)
        lines = tmp_path / "run/replies.jsonl"
        result.replies = [json.loads(line) for line in lines.open()] if lines.exists() else []
        return result

    return call


@pytest.mark.parametrize(
    ("number", "requests", "status", "code", "said"),
    [
        (0, 5, "failed", 1, "Provider disconnected"),
        (1, 1, "filtered", 1, "1k not measured"),
        (2, 1, "ok", 0, "below 1k"),
        (3, 1, "cut_off", 1, "--max-new-tokens"),
        (4, 1, "too_long", 1, "1k not measured"),
        (5, 1, "too_long", 1, "1k not measured"),
        (6, 1, "too_long", 1, "1k not measured"),
        (7, 5, "failed", 1, "--stream"),
        (12, 1, "filtered", 1, "content filter"),
        (13, 1, "failed", 1, "account's limit of 30,000 tokens a minute"),
        (15, 1, "cut_off", 1, "--max-new-tokens"),
    ],
)
def test_an_answer_that_ends_its_row(run, model, number, requests, status, code, said):
    model.respond = lambda request: (CASES[number]["status"], CASES[number]["body"], {})
    result = run("--limit", 1)
    [reply] = result.replies
    assert (len(model.requests), reply.get("status", "ok"), result.code) == (requests, status, code)
    assert said in result.out and ("below" in result.out) == (number == 2)
    assert reply["prediction"] == ("I cannot help with that." if number == 2 else "")
    assert reply.get("reasoning") == ("Let me look at" if number == 3 else None)
    run("--limit", 1)
    assert len(model.requests) == requests * (2 if status in ("failed", "too_long") else 1)


def test_a_refused_parameter_is_adapted_and_recorded(run, model, tmp_path):
    def respond(request):
        for field, case in (("max_tokens", CASES[8]), ("temperature", CASES[9])):
            if field in request:
                return case["status"], case["body"], {}
        return completion("x")

    model.respond = respond
    result = run("--retries", 0)
    assert result.code == 0 and model.requests[-1]["max_completion_tokens"] == 128
    assert "max_completion_tokens is sent" in result.err and "temperature" in result.err
    assert len(json.loads((tmp_path / "run/run.json").read_text())["notes"]) == 2
    assert "max_completion_tokens" in run().out


def answer_of(number):
    return CASES[number]["status"], CASES[number]["body"], CASES[number].get("headers", {})


@pytest.mark.parametrize(
    ("number", "said"),
    [(10, "quota is used up"), (14, "--max-new-tokens"), (17, "waiting does not help")],
)
def test_an_answer_that_stops_the_run_at_once(run, model, number, said):
    model.respond = lambda request: answer_of(number)
    result = run("--concurrency", 1)
    assert (result.code, len(model.requests)) == (2, 1) and said in result.err


def test_replies_in_flight_outlive_an_error_that_stops_the_run(run, model, monkeypatch):
    everyone_asked = threading.Barrier(8)
    stopped = threading.Event()
    stop = traffic.Traffic.stop
    monkeypatch.setattr(traffic.Traffic, "stop", lambda *given: stop(*given) or stopped.set())

    def respond(request):
        arrival = everyone_asked.wait(HUNG_SECONDS)
        if arrival == 0:
            return answer_of(10)
        if arrival == 1:  # This one would otherwise hold the run for an hour.
            return 503, {}, {"retry-after": 3500}
        stopped.wait(HUNG_SECONDS)
        return completion("paid for")

    model.respond = respond
    result = run("--no-prefix-cache", config="single_en_4k")
    assert (result.code, len(model.requests)) == (2, 8)
    assert [reply["prediction"] for reply in result.replies] == ["paid for"] * 6


def test_a_rate_that_one_row_is_over_is_no_window(run, model):
    model.respond = lambda r: answer_of(13) if len(asked_text(r)) > 6000 else completion("x")
    result = run("--concurrency", 1, config="single_en_4k")
    failed = [reply for reply in result.replies if reply.get("status") == "failed"]
    assert (result.code, len(result.replies), len(failed)) == (1, 44, 33)
    assert len(model.requests) == 22 and "too long" not in result.out


def test_fewer_requests_go_at_once_to_slots_that_share_a_cache(run, model):
    everyone_asked = threading.Barrier(8)
    cache = threading.Semaphore(1)

    def respond(request):
        if len(model.requests) <= 8:
            everyone_asked.wait(HUNG_SECONDS)
            return answer_of(16)
        if not cache.acquire(blocking=False):
            return answer_of(16)
        time.sleep(0.005)
        cache.release()
        return completion("x")

    model.respond = respond
    result = run("--retries", 0, "--no-prefix-cache", config="single_en_4k")
    assert result.code == 0 and "4 at a time" in result.err
    assert [reply["prediction"] for reply in result.replies] == ["x"] * 44


def test_rows_with_too_many_pages_are_held_back_and_the_rest_asked(run, model, tmp_path):
    data = tmp_path / "data"
    pages = {"images": True, "page_width": 400, "page_height": 400}
    longneedle.build("ruler", "niah_single_2_1k", out=data, samples=26, **pages)
    longneedle.build("ruler", "niah_single_2_2k", out=data, samples=2, images=True)

    def respond(request):
        images = [part for part in request["messages"][0]["content"] if "image_url" in part]
        return answer_of(18) if len(images) > 1 else completion("x")

    model.respond = respond
    result = run("--concurrency", 1, config="*", data=data)
    assert [reply.get("status", "ok") for reply in result.replies] == ["failed"] * 26 + ["ok"] * 2
    assert len(model.requests) == 3 and "--limit-mm-per-prompt" in result.out


def test_a_rate_limit_is_waited_out_aloud(run, model, monkeypatch):
    waits = []

    async def note_wait(self, seconds):
        waits.append(seconds)

    monkeypatch.setattr(traffic, "time", SimpleNamespace(monotonic=lambda: 0.0))
    monkeypatch.setattr(traffic.Traffic, "_sleep", note_wait)
    limited = CASES[11]["status"], CASES[11]["body"], {}
    model.respond = lambda request: limited if len(model.requests) < 9 else completion("x")
    result = run("--concurrency", 1)
    assert result.code == 0 and len(result.replies) == 6 and "Waiting 22 s" in result.err
    assert max(waits) == pytest.approx(22.5)


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (
            400,
            "The input (61709 tokens) is longer than the model's context length (40960 tokens).",
            "too_long",
        ),
        (
            400,
            "Input length (160062 tokens) exceeds the maximum allowed length (59862 tokens).",
            "too_long",
        ),
        (400, "request (5000 tokens) exceeds the available context size (4096 tokens)", "too_long"),
        (500, "This model's maximum context length is 4096 tokens.", "too_long"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "too_long"),
        (
            400,
            "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000",
            "too_long",
        ),
        (
            400,
            "The input token count (2000000) exceeds the maximum number of tokens allowed",
            "too_long",
        ),
        (422, "`inputs` must have less than 4096 tokens. Given: 5000", "too_long"),
        (413, "<html>Request Entity Too Large</html>", "too_long"),
        (
            429,
            "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 50000",
            "over_rate",
        ),
        (413, "Request too large on tokens per minute (TPM): Limit 6000", "over_rate"),
        (400, "`max_tokens` must be less than or equal to `8192`; see `context_window`", "fatal"),
        (400, "At most 4 image(s) may be provided in one prompt.", "too_many_images"),
        (400, "At most 0 image(s) may be provided in one prompt.", "fatal"),
        (500, "context deadline exceeded", "retry"),
        (408, "The request took too long", "retry"),
        (529, "Overloaded", "retry"),
        (503, "Loading model", "retry"),
        (429, "Too many tokens, please wait before trying again.", "wait"),
        (
            429,
            "You exceeded your current quota. GenerateRequestsPerMinute. Please retry in 7s.",
            "wait",
        ),
        (
            429,
            "You exceeded your current quota, please check your plan and billing details.",
            "fatal",
        ),
        (429, "Rate limit exceeded: free-models-per-day", "fatal"),
        (
            429,
            "You exceeded your current quota. GenerateRequestsPerDay. Please retry in 7s.",
            "fatal",
        ),
        (402, "This request requires more credits, or fewer max_tokens.", "fatal"),
        (400, "Your credit balance is too low to access the Anthropic API.", "fatal"),
        (400, "API key not valid. Please pass a valid API key.", "wrong_key"),
        (404, "model 'llama9' not found, try pulling it first", "fatal"),
        (
            400,
            "max_tokens is too large: 99999. This model supports at most 4096 completion tokens",
            "fatal",
        ),
        (400, "Conversation roles must alternate user/assistant", "fatal"),
        (500, "Jinja Exception: Conversation roles must alternate user/assistant", "fatal"),
        (400, "The prompt triggered Azure OpenAI's content management policy.", "filtered"),
        (400, "`temperature` is deprecated for this model.", "adapt"),
        (400, "Invalid 'user': string too long", "rejected"),
        (400, "something else", "rejected"),
    ],
)
def test_other_servers_words(status, message, kind):
    assert classify(status, [{"error": {"message": message}}]).kind == kind
    assert classify(None, {"error": {"message": message, "code": status}}).kind == kind


@pytest.mark.parametrize(
    ("message", "headers", "seconds"),
    [
        ("try again in 1m30.5s", {}, 90.5),
        ("try again in 20ms", {}, 0.02),
        ({"retryDelay": "37s"}, {}, 37),
        ("", {"retry-after-ms": "1500"}, 1.5),
    ],
)
def test_the_wait_that_a_server_asks_for(message, headers, seconds):
    assert classify(429, message, headers).seconds == pytest.approx(seconds)


def test_a_few_failures_that_take_long_stop_the_run_too(run, model, monkeypatch):
    monkeypatch.setattr("longneedle.running.asker._LONG_FAILING_SECONDS", -1)
    model.respond = lambda request: (502, {}, {})
    result = run("--concurrency", 1)
    assert result.code == 1 and "3 rows failed one after another" in result.err


def test_a_server_that_stays_down_stops_the_run(run, model):
    model.respond = lambda request: completion("x") if len(model.requests) < 4 else (502, {}, {})
    result = run(config="single_en_4k")
    assert result.code == 1 and "the run stopped" in result.err and len(result.replies) < 44
    model.respond = lambda request: completion("x")
    assert len(run(config="single_en_4k").replies) == 44


def events(*chunks):
    return 200, b"".join(b"data: %s\n\n" % json.dumps(chunk).encode() for chunk in chunks), {}


def test_streaming(run, model):
    def delta(reason=None, **fields):
        return {"choices": [{"delta": fields, "finish_reason": reason}]}

    usage = {"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": 3}}
    answers = [
        events(delta(content="half")),
        events(delta(content="half"), {"error": {"message": "engine died", "code": 500}}),
        events(
            delta(reasoning_content="hm"),
            delta(content="a"),
            delta(content="b"),
            delta("stop"),
            usage,
        ),
    ]
    model.respond = lambda request: answers[len(model.requests) - 1]
    [reply] = run("--stream", "--limit", 1).replies
    assert reply.pop("seconds") >= 0 and model.requests[0]["stream"] is True
    wanted = {"prediction": "ab", "reasoning": "hm", "prompt_tokens": 900, "completion_tokens": 3}
    assert reply == wanted | {"id": reply["id"]}


def test_prefill_and_template_options(run, model, dataset):
    run("--prefill", "--template-option", "enable_thinking=false", "--limit", 1)
    [request], row = model.requests, stored_rows(dataset, "niah_multivalue_1k")[0]
    assert request["messages"][-1] == {"role": "assistant", "content": row["answer_prefix"]}
    assert request["continue_final_message"] and not request["add_generation_prompt"]
    assert request["chat_template_kwargs"] == {"enable_thinking": False}


def test_official_mrcr_rows_can_have_their_opening_turns_joined(upstream):
    sources, roles = {"rows": upstream / "mrcr/rows.jsonl"}, []
    rows = longneedle.generate("mrcr", "2needle", sources=sources).select([0])
    for join in (False, True):
        longneedle.run(
            rows,
            model=lambda m: roles.append([x["role"] for x in m[:2]]) or "",
            join_user_turns=join,
        )
    assert roles == [["user", "user"], ["user", "assistant"]]


def test_a_folder_grows_by_row(run, model, tmp_path):
    def ask(config, **options):
        longneedle.build("needlebench_v2", config, out=tmp_path / "data", **options)
        model.requests.clear()
        return run(config=config, data=tmp_path / "data"), len(model.requests)

    assert ask("single_en_4k", lengths="1k", samples=1)[1] == 11
    assert ask("atc_2", samples=1)[1] == 4
    result, asked = ask("single_en_4k", lengths="1k,2k", samples=2)
    assert (result.code, asked, len(result.replies)) == (0, 33, 48)
    result, asked = ask("atc_2", samples=1, seed=1, overwrite=True)
    assert (result.code, asked, len(result.replies)) == (2, 0, 48) and "other rows" in result.err


def test_a_folder_without_an_answer_takes_other_settings(run, model):
    model.respond = lambda request: (200, CASES[3]["body"], {})
    run()
    model.respond = lambda request: completion("x")
    assert [reply["prediction"] for reply in run("--max-new-tokens", 999).replies] == ["x"] * 6
    assert "max_new_tokens=999" in run().err


def test_the_window(run, model, tmp_path):
    data = tmp_path / "data"
    longneedle.build("ruler", [f"niah_single_1_{n}k" for n in (1, 2, 4, 8)], out=data, samples=10)
    priced = run("--dry-run", "--window", 4000, "--price", "1000,0", config="*", data=data).out
    assert "in all: 20 rows" in priced and "costs 27." in priced and "only the room" in priced
    refusal = 400, {"error": "over the maximum context length"}, {}
    model.respond = lambda r: refusal if len(text := asked_text(r)) > 10_000 else completion(text)
    result = run("--concurrency", 2, config="*", data=data)
    assert len(model.requests) <= 31 and "at least 2k; 4k, 8k not measured" in result.out
    model.requests.clear()
    assert run("--window", "2k", config="*", data=data).code == 0 and model.requests == []


@pytest.mark.parametrize(
    ("suite", "config", "options"),
    [
        ("ruler", "vt_2k", {}),
        ("needlebench_v2", "single_en_2k", {"lengths": "2k"}),
        ("mrcr", "2needle_8k", {}),
        ("nolima", "hard_500", {"depths": 0}),
    ],
)
def test_headroom(tmp_path, suite, config, options):
    longneedle.build(suite, config, out=tmp_path / "a", samples=1, headroom=150, **options)
    assert longneedle.verify(tmp_path / "a")["ok"]
    longneedle.rebuild(tmp_path / "a", out=tmp_path / "b")
    row, full = (
        stored_rows(tmp_path / "b", config)[0],
        longneedle.Generator(suite, **options).row(config, 0),
    )
    assert row["target_tokens"] == full["target_tokens"] and len(prompt(row)) <= len(prompt(full))
    assert suite == "mrcr" or 130 < full["n_tokens"] - row["n_tokens"] < 170


def test_eval_ends_in_a_report(cli, model, tmp_path):
    arguments = ["--model", "m", "--api-url", model.url, "--out", tmp_path, "--samples", 2]
    result = cli("eval", "ruler", "--window", "4k", *arguments)
    assert result.code == 0 and len(model.requests) == 22 and "is not known" in result.err
    assert "RULER" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        cli("eval", "ruler", "vt_4k", "vt_1k", *arguments).code == 0 and len(model.requests) == 24
    )


def test_eval_takes_no_config_that_gathers_longer_ones(cli, model, tmp_path):
    arguments = ["--model", "m", "--api-url", model.url, "--out", tmp_path, "--samples", 1]
    lines = cli("eval", "mrcr", "--window", "8k", "--dry-run", *arguments).out.splitlines()
    planned = [line.partition(":")[0] for line in lines]
    assert planned[:4] == ["2needle_8k", "4needle_8k", "8needle_8k", "in all"]
