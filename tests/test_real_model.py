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
