import base64
import json
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest
from helpers import prompt, snapshot, stored_rows
from model_server import asked_text, completion

import longneedle
from longneedle.core.rows import Row
from longneedle.core.spreading import spread_over_grid


@pytest.fixture
def run(cli, model, dataset, tmp_path):
    def call(config, *arguments, data=dataset):
        defaults = ["--model", "m", "--api-url", model.url, "--out", tmp_path / "run"]
        return cli("run", data, config, *defaults, *arguments)

    return call


def recorded(tmp_path):
    return [json.loads(line) for line in (tmp_path / "run/replies.jsonl").read_text().splitlines()]


def test_a_run_is_scored_and_resumed(run, model, dataset, tmp_path):
    assert "11 rows, " in run("single_en_4k", "--limit", 11, "--dry-run").out
    assert model.requests == [] and not (tmp_path / "run").exists()
    assert "limited to 11 of 44" in run("single_en_4k", "--limit", 11, "--api-key", "sk-secret").out
    assert model.requests[0]["authorization"] == "Bearer sk-secret"
    assert run("single_en_4k").code == 0 and len(model.requests) == 44
    assert b"sk-secret" not in b"".join(snapshot(tmp_path / "run").values())
    rows = stored_rows(dataset, "single_en_4k")
    expected = sum(row["answers"][0] in prompt(row)[-len(prompt(row)) // 3 :] for row in rows) / 44
    for predictions in ("run", "run/replies.jsonl"):
        assert (
            longneedle.score(dataset, "single_en_4k", tmp_path / predictions)["score"] == expected
        )
    assert 0.2 < expected < 0.5
    assert "model='m'" in run("single_en_4k", "--model", "another").err
    assert run("atc_2").code == 0 and len(model.requests) == 48


def test_limit_spreads_over_the_grid(dataset):
    rows = list(map(Row.from_record, stored_rows(dataset, "single_en_4k")))
    chosen = spread_over_grid(rows, 12)
    assert set(Counter(row.target_tokens for row in chosen).values()) <= {2, 3, 4}
    assert len({row.depth for row in chosen}) >= 8
    assert len({row.depth for row in spread_over_grid(rows, 4)}) > 1


def test_completion_mode_and_extra_fields(run, model, dataset):
    extra = '{"temperature": null, "top_k": 1}'
    run(
        "niah_multivalue_1k",
        "--mode",
        "completion",
        "--limit",
        1,
        "--extra",
        extra,
        "--max-new-tokens",
        999,
    )
    [request], row = model.requests, stored_rows(dataset, "niah_multivalue_1k")[0]
    assert (request["path"], request["prompt"]) == (
        "/v1/completions",
        prompt(row) + row["answer_prefix"],
    )
    assert (request["max_tokens"], request["top_k"], "temperature" in request) == (999, 1, False)


@pytest.mark.parametrize(
    ("config", "cause"), [("2needle_8k", "many turns"), ("retrieval_1k", "--text-only")]
)
def test_completion_mode_flattens_nothing(run, config, cause):
    result = run(config, "--mode", "completion")
    assert result.code == 2 and cause in result.err


def test_images_go_before_the_question(run, model, dataset, tmp_path):
    row = stored_rows(dataset, "retrieval_1k")[0]
    run("retrieval_1k", "--limit", 1)
    run("retrieval_1k", "--limit", 1, "--text-only", "--out", tmp_path / "text")
    image, question = model.requests[0]["messages"][0]["content"]
    assert (
        base64.b64decode(image["image_url"]["url"].partition(",")[2]) == row["images"][0]["bytes"]
    )
    assert question["text"] == row["question"] and model.requests[1]["messages"] == row["messages"]


def test_a_dataset_in_upstreams_wild_form(run, model, tmp_path):
    rows = longneedle.generate(
        "vtcbench_wild", "default", split="Retrieval", samples=2, lengths="1k"
    )
    card = "configs:\n- config_name: default\n  data_files: [{split: Retrieval, path: r.parquet}]"
    rows.select_columns(["problem", "answers", "images", "_context"]).to_parquet(
        tmp_path / "wild/r.parquet"
    )
    (tmp_path / "wild/README.md").write_text(f"---\n{card}\n---\n")
    model.respond = lambda request: completion(" ".join(rows[0]["answers"]))
    assert run("Retrieval", data=tmp_path / "wild").code == 0
    assert "image_url" in model.requests[0]["messages"][0]["content"][0]
    assert longneedle.score(tmp_path / "wild", "Retrieval", tmp_path / "run")["score"] == 0.5


def test_every_fault_is_recorded_as_what_it_is(run, model, dataset, tmp_path):
    faults = [
        (lambda: (500, {"error": "bad key sk-secret"}, {}), "failed"),
        (lambda: (200, b"{not json", {}), "failed"),
        (lambda: completion(None), "failed"),
        (lambda: (400, {"error": {"message": "Over the maximum context length."}}, {}), "too_long"),
        (lambda: completion("x", "length", completion_tokens=512), "cut_off"),
        (lambda: completion("half an emoji \ud83d"), "ok"),
    ]
    rows = stored_rows(dataset, "single_en_4k")
    rows = rows[::-1]  # The longest, since a refusal keeps longer rows from being sent.
    planned = {prompt(row): fault for row, (fault, _) in zip(rows, faults, strict=False)}
    model.respond = lambda request: planned.get(asked_text(request), lambda: completion("x"))()
    result = run("single_en_4k", "--retries", 1, "--api-key", "sk-secret")
    statuses = {reply["id"]: reply.get("status", "ok") for reply in recorded(tmp_path)}
    assert [statuses[row["id"]] for row in rows[:6]] == [status for _, status in faults]
    assert result.code == 1 and len(model.requests) == 44 + 3
    for words in ("3 of 44 rows failed", "refused by the server", "cut off"):
        assert words in result.out
    assert "sk-secret" not in result.out + str(recorded(tmp_path))
    planned.clear()
    assert run("single_en_4k").code == 0
    assert (len(model.requests), len(recorded(tmp_path))) == (47 + 4, 44)


def test_a_request_that_is_never_answered_fails_by_its_timeout(run, model, tmp_path):
    test_is_over = threading.Event()
    model.respond = lambda request: test_is_over.wait() and completion("late")
    result = run("atc_2", "--limit", 2, "--retries", 0, "--timeout", 1)
    test_is_over.set()
    assert result.code == 1 and "--stream" in result.out
    assert [(r["status"], r["timed_out"]) for r in recorded(tmp_path)] == [("failed", True)] * 2


def test_retry_after_is_honoured_and_concurrency_bounded(run, model):
    times, lock, flying = [], threading.Lock(), Counter()

    def respond(request):
        with lock:
            times.append((asked_text(request), time.monotonic()))
            first = len(times) == 1
            flying.update(now=1)
            flying["most"] = max(flying["most"], flying["now"])
        time.sleep(0.05)
        with lock:
            flying.subtract(now=1)
        return (429, {}, {"Retry-After": "1.5"}) if first else completion("x")

    model.respond = respond
    assert run("single_en_4k", "--limit", 12, "--concurrency", 3).code == 0
    refused, retried = (moment for text, moment in times if text == times[0][0])
    assert retried - refused >= 1.5 and flying["most"] <= 3


def test_a_killed_run_asks_no_answered_row_twice(run, model, dataset, tmp_path):
    command = ["run", dataset, "single_en_4k", "--model", "m", "--api-url", model.url]
    command += ["--out", tmp_path / "run", "--concurrency", 2]

    def respond(request):
        if len(model.requests) == 20:
            process.kill()
        return completion("x")

    model.respond = respond
    process = subprocess.Popen([sys.executable, "-m", "longneedle", *map(str, command)])
    assert process.wait(60) == -9
    answered = {reply["id"] for reply in recorded(tmp_path)}
    with (tmp_path / "run/replies.jsonl").open("a") as file:
        file.write('{"id": "half a li')
    model.respond = lambda request: completion("x")
    assert run("single_en_4k").code == 0 and len(answered) >= 17
    times_asked = Counter(map(asked_text, model.requests))
    rows = stored_rows(dataset, "single_en_4k")
    assert {times_asked[prompt(row)] for row in rows if row["id"] in answered} == {1}
    assert sorted(reply["id"] for reply in recorded(tmp_path)) == sorted(row["id"] for row in rows)


def test_a_wrong_key_or_address_stops_the_run(run, model):
    model.respond = lambda request: (401, {"error": "no"}, {})
    result = run("single_en_4k", "--concurrency", 1)
    assert result.code == 2 and "OPENAI_API_KEY" in result.err and len(model.requests) == 1
    assert "--api-url must be" in run("single_en_4k", "--api-url", "localhost:8000").err
    model.shutdown()
    model.server_close()
    assert "Cannot connect" in run("single_en_4k", "--retries", 0).err
