"""Prose rows of 128k tokens under each tokenizer that TOKENIZERS names, against the baseline."""

import os
import tempfile
from pathlib import Path
from typing import Any

import longneedle
from benchmarks import baselines
from benchmarks.timing import seconds
from longneedle.core.rows import Row
from longneedle.text.tokenizer_loading import load_tokenizer

_CONFIG, _ROWS = "niah_single_2_128k", 500


def _ratio(name: str, data: Path) -> float:
    options: dict[str, Any] = {"tokenizer": name, "sources": {"haystack": data / "essays"}}
    assemble = baselines.prose(
        Row.from_record(longneedle.Generator("ruler", **options).row(_CONFIG, 0))
    )
    count = load_tokenizer(name).count
    with tempfile.TemporaryDirectory() as out:
        ours = seconds(lambda: longneedle.build("ruler", _CONFIG, out=out, **options), 1) / _ROWS
    return seconds(lambda: sum(map(count, assemble()))) / ours


def run(data: Path) -> None:
    for name in os.environ.get("TOKENIZERS", "HuggingFaceTB/SmolLM2-135M-Instruct").split():
        print(f"{name}: {_ratio(name, data):.0f} times the baseline", flush=True)
