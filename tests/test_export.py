import json
import os
import shutil
import subprocess

import pytest
from helpers import SMOLLM, prompt, python, stored_rows, tokenizer_or_skip, write_jsonl
from model_server import asked_text, completion

import longneedle
from longneedle.exporting import formats


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_plain_and_ruler_jsonl(cli, dataset, tmp_path):
    rows = stored_rows(dataset, "niah_multivalue_1k")
    for form in ("jsonl", "ruler"):
        cli("export", dataset, "niah_multivalue_1k", "--format", form, "--out", tmp_path / form)
    assert lines(tmp_path / "jsonl") == rows
    second = lines(tmp_path / "ruler")[1]
    assert list(second) == ["index", "input", "outputs", "length", "answer_prefix"]
    assert (second["index"], second["input"]) == (1, prompt(rows[1])) and 1008 <= second[
        "length"
    ] <= 1024
    assert (
        "exists"
        in cli("export", dataset, "atc_2", "--format", "jsonl", "--out", tmp_path / "jsonl").err
    )


@pytest.mark.parametrize(
    ("limit", "value", "files"), [("_BATCH_REQUESTS", 3, 2), ("_BATCH_BYTES", 10_000, 3)]
)
def test_a_batch_is_split_and_its_output_scored(
    cli, dataset, tmp_path, monkeypatch, limit, value, files
):
    monkeypatch.setattr(formats, limit, value)
    config, out = "niah_multivalue_1k", tmp_path / "batch"
    cli("export", dataset, config, "--format", "openai-batch", "--model", "m", "--out", out)
    assert len(list(out.iterdir())) == files
    requests = [request for path in sorted(out.iterdir()) for request in lines(path)]
    assert {request["url"] for request in requests} == {"/v1/chat/completions"}
    output = [
        {"custom_id": request["custom_id"], "error": None}
        | {"response": {"status_code": 200, "body": completion(prompt(request["body"]))[1]}}
        for request in requests
    ]
    output[0] |= {"response": None, "error": {"code": "batch_expired"}}
    result = longneedle.score(dataset, config, write_jsonl(tmp_path / "output.jsonl", output))
    assert (result["score"], result["statuses"]) == (None, {"failed": 1, "ok": 5})
    retried = output[0] | {
        "response": {"status_code": 200, "body": completion(prompt(requests[0]["body"]))[1]}
    }
    write_jsonl(tmp_path / "a_retry.jsonl", [retried])
    assert longneedle.score(dataset, config, tmp_path / "*.jsonl")["statuses"] == {"ok": 6}


@pytest.mark.parametrize(
    ("config", "form", "cause"),
    [
        ("2needle_8k", "lm-eval", "many turns"),
        ("2needle_8k", "ruler", "many turns"),
        ("retrieval_1k", "lm-eval", "--text-only"),
        ("atc_2", "openai-batch", "Add --model"),
        ("atc_2", "needleset", "Unknown format"),
        ("atc_2", "lm_eval", "Nearest: lm-eval"),
    ],
)
def test_a_refused_export_leaves_nothing(cli, dataset, tmp_path, config, form, cause):
    result = cli("export", dataset, config, "--format", form, "--out", tmp_path / "out")
    assert result.code == 2 and cause in result.err and list(tmp_path.iterdir()) == []


def test_an_lm_eval_export_scores_without_longneedle_and_guards_its_window(cli, dataset, tmp_path):
    cli("export", dataset, "niah_multivalue_2k", "--format", "lm-eval", "--out", tmp_path / "t")
    script = """
import sys; sys.modules["longneedle"] = None
import lm_eval_task as task
doc = task.load("niah_multivalue_2k", 2100, 4096)["test"][0]
print(task.process_results(doc, [doc["answers"][0]]))
for model in ({"max_length": 2048}, {}, {"max_length": 4096, "pretrained": "./absent"}):
    try: task.load("niah_multivalue_2k", 2100, **model)
    except ValueError as error: print(error)"""
    printed = python("-c", script, cwd=tmp_path / "t")
    assert "{'score': 0.25}" in printed and "would cut its prompts" in printed
    assert "or more in --model_args" in printed and "Cannot count" in printed


def harness(command, folder, **environment):
    if not shutil.which(command[0]):
        pytest.skip(f"needs `{command[0]}` on the PATH")
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def our_scores(cli, model, dataset, tmp_path, configs):
    """The harness must have sent the very messages that `run` sends."""
    theirs, model.requests = model.requests, []
    cli("run", dataset, *configs, "--model", "m", "--api-url", model.url, "--out", tmp_path / "run")
    assert sorted(str(asked_text(r)) for r in theirs) == sorted(
        str(asked_text(r)) for r in model.requests
    )
    assert sorted(len(r["messages"]) for r in theirs) == sorted(
        len(r["messages"]) for r in model.requests
    )
    assert not any(request.get("stop") for request in theirs)
    result = longneedle.score(dataset, configs, tmp_path / "run")
    assert 0 < result["score"] < 1
    return {name: pytest.approx(figure["score"]) for name, figure in result["configs"].items()}


def test_harness_lm_eval(cli, model, dataset, tmp_path):
    configs = ["single_en_4k", "niah_multivalue_2k", "atc_2"]
    printed = cli("export", dataset, *configs, "--format", "lm-eval", "--out", tmp_path / "t").out
    command = printed.splitlines()[-1].replace("MODEL", "m").replace("URL/v1", model.url).split()
    harness([*command, "--output_path", "results"], tmp_path / "t")
    results = json.loads(next(tmp_path.glob("t/results/*/results*.json")).read_text())["results"]
    theirs = {name: results[f"longneedle_{name}"]["score,none"] for name in configs}
    assert theirs == our_scores(cli, model, dataset, tmp_path, configs)


def test_harness_inspect(cli, model, dataset, tmp_path):
    configs = ["single_en_4k", "niah_multivalue_2k", "2needle_8k", "retrieval_1k"]
    printed = cli("export", dataset, *configs, "--format", "inspect", "--out", tmp_path / "t").out
    command = printed.splitlines()[-1].replace("PROVIDER/MODEL", "openai-api/local/m").split()
    harness(
        [*command, "--log-format", "json"],
        tmp_path / "t",
        LOCAL_API_KEY="x",
        LOCAL_BASE_URL=model.url,
    )
    log = json.loads(next(tmp_path.glob("t/logs/*longneedle*.json")).read_text())
    metrics = log["results"]["scores"][0]["metrics"]
    theirs = {name: metrics[name]["value"] for name in configs}
    assert theirs == our_scores(cli, model, dataset, tmp_path, configs)


def test_harness_lm_eval_sends_whole_prompts_to_a_base_model(cli, model, dataset, tmp_path):
    options = ["--format", "lm-eval", "--mode", "completion", "--out", tmp_path / "t"]
    printed = cli("export", dataset, "niah_multivalue_2k", *options).out.splitlines()[-1]
    harness(
        printed.replace("MODEL", "openai-community/gpt2").replace("URL/v1", model.url).split(),
        tmp_path / "t",
    )
    whole = {
        prompt(row) + row["answer_prefix"] for row in stored_rows(dataset, "niah_multivalue_2k")
    }
    assert {"".join(request["prompt"]) for request in model.requests} == whole


def test_harness_inspect_obeys_max_tokens(cli, model, dataset, tmp_path):
    cli("export", dataset, "atc_2", "--format", "inspect", "--out", tmp_path / "t")
    command = "inspect eval inspect_task.py --model openai-api/local/m --max-tokens 77".split()
    harness(command, tmp_path / "t", LOCAL_API_KEY="x", LOCAL_BASE_URL=model.url)
    assert {r.get("max_tokens") or r["max_completion_tokens"] for r in model.requests} == {77}


def test_harness_kvpress(cli, dataset, tmp_path):
    if not (interpreter := os.environ.get("KVPRESS_PYTHON")):
        pytest.skip("needs KVPRESS_PYTHON, an interpreter that has kvpress")
    tokenizer_or_skip(SMOLLM)
    options = ["--format", "kvpress", "--max-new-tokens", 24, "--out", tmp_path / "rows.jsonl"]
    cli("export", dataset, "niah_multivalue_1k", *options)
    script = f"""
import json, kvpress, transformers
pipe = transformers.pipeline("kv-press-text-generation", model="{SMOLLM}")
row = json.loads(open("rows.jsonl").readline())
given = {{name: row[name] for name in ("question", "answer_prefix", "max_new_tokens")}}
reply = pipe(row["context"], press=kvpress.KnormPress(0.01), **given)["answer"]
print(any(answer in reply for answer in row["answer"]))"""
    assert harness([interpreter, "-c", script], tmp_path).strip() == "True"
