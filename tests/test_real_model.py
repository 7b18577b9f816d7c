import json
import os

import pytest
from helpers import SMOLLM

import longneedle


def test_a_real_server_counts_the_prompt_as_we_do(cli, tmp_path):
    if not (url := os.environ.get("SMOLLM_API_URL")):
        pytest.skip("needs SMOLLM_API_URL, a server that runs SmolLM2-135M-Instruct")
    options = {"out": tmp_path / "data", "tokenizer": SMOLLM, "chat_template": True, "samples": 1}
    longneedle.build("ruler", "*_2k", **options)
    longneedle.build(
        "needlebench_v2", ["single_zh_1k", "multi_reasoning_en_1k", "atc_8"], **options
    )
    longneedle.build("mrcr", "2needle_2k", **options)
    arguments = ["--model", SMOLLM, "--api-url", url, "--limit", 1, "--max-new-tokens", 2]
    assert cli("run", tmp_path / "data", "*", *arguments, "--out", tmp_path / "run").code == 0

    def column(file, name):
        records = map(json.loads, (tmp_path / "run" / file).read_bytes().splitlines())
        return {record["id"]: record[name] for record in records}

    assert column("replies.jsonl", "prompt_tokens") == column("rows.jsonl", "n_tokens")


@pytest.mark.parametrize("stream", [False, True])
def test_llama_cpp_with_a_small_window(stream):
    if not (url := os.environ.get("LLAMA_CPP_URL")):
        pytest.skip("needs LLAMA_CPP_URL, a llama-server of SmolLM2 with -c 2048 -np 1")
    options = {"tokenizer": SMOLLM, "chat_template": True, "samples": 3, "max_new_tokens": 16}
    rows = longneedle.generate(
        "ruler", [f"niah_single_1_{n}" for n in (400, "4k", "8k")], **options
    )
    model = longneedle.models.OpenAI("smollm", url, stream=stream, concurrency=1)
    results = longneedle.run(rows, model=model, prefill=True)
    frame = results.to_pandas()
    assert (
        results.summary["suites"]["ruler"]["effective_length"]
        == "at least 400; 4k, 8k not measured"
    )
    assert frame["detail"].str.contains("not sent").sum() == 3
    assert (frame["prompt_tokens"] - frame["n_tokens"])[:3].between(1, 15).all()
