"""`run` beside lm-evaluation-harness's `hf` back end, on rows that share text."""

import json
import tempfile
from pathlib import Path
from typing import Any

import longneedle
from benchmarks.models import MODEL, Ask, count_equal, harness, timed
from longneedle.models import Transformers

COUNTING: dict[str, Any] = {"tokenizer": MODEL, "chat_template": True}
# The section `models` finds this type and batch size to be the harness's fastest at 4k.
DTYPE = "float32"
HARNESS_BATCH_SIZE = 1
SINGLE_ROWS = 24
QUESTIONS = 16
LOCOMO_ROWS = 32  # The cut conversation has 74 questions, and the harness reads it anew for each.
SHORT_CONFIGS = {"niah_single_2_640": {}, "niah_multikey_2_640": {"questions": 16}}
SHORT_ROWS = 16
WINDOW = 8192


def ours(dtype: str, _: int, prefix_cache: bool = True) -> Ask:
    model = Transformers(MODEL, model_options={"dtype": dtype}, prefix_cache=prefix_cache)
    return lambda rows: list(longneedle.run(rows, model=model).to_pandas().prediction)


def locomo_within_the_window(data: Path) -> Any:
    """The first conversation, less as many of its last sessions as it takes to fit."""
    sample = json.loads((data / "locomo/locomo10.json").read_bytes())[0]
    conversation = sample["conversation"]
    sessions = [key for key, value in conversation.items() if isinstance(value, list)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "conversation.json")
        while True:
            turns = {turn["dia_id"] for key in sessions for turn in conversation[key]}
            sample["qa"] = [qa for qa in sample["qa"] if turns.issuperset(qa["evidence"])]
            file.write_text(json.dumps([sample]))
            sources = {"conversations": file}
            rows = longneedle.generate("locomo", "all", sources=sources, **COUNTING)
            if max(rows["n_tokens"]) + max(rows["max_new_tokens"]) <= WINDOW:
                return rows.take(LOCOMO_ROWS)
            del conversation[sessions.pop()]


def ruler(config: str, rows: int, **settings: int) -> Any:
    return longneedle.generate("ruler", config, samples=rows, settings=settings, **COUNTING)


def cases(data: Path) -> dict[str, Any]:
    return {
        "niah_single_2_4k": ruler("niah_single_2_4k", SINGLE_ROWS),
        "niah_multikey_2_4k, 16 questions": ruler(
            "niah_multikey_2_4k", QUESTIONS, questions=QUESTIONS
        ),
        "LoCoMo within 8k": locomo_within_the_window(data),
    }


def run(data: Path) -> None:
    time_beside_the_harness(cases(data))
    count_equal_replies()


def time_beside_the_harness(rows_by_name: dict[str, Any]) -> None:
    warm_up = ruler("niah_single_2_512", 2)
    for side in (ours, harness):
        timed(side, DTYPE, 1, warm_up)
    print("| rows | count | ours, CPU s a row | the harness | × as fast | equal replies |")
    print("|---|---|---|---|---|---|")
    for name, rows in rows_by_name.items():
        our_run = timed(ours, DTYPE, 0, rows)
        their_run = timed(harness, DTYPE, HARNESS_BATCH_SIZE, rows)
        times = [f"{timing.cpu_seconds / len(rows):.2f}" for timing in (our_run, their_run)]
        ratio = f"{their_run.cpu_seconds / our_run.cpu_seconds:.2f}"
        equal = count_equal(our_run.replies, their_run.replies)
        print(f"| {name} | {len(rows)} | {' | '.join(times)} | {ratio} | {equal} |", flush=True)


def count_equal_replies() -> None:
    for config, settings in SHORT_CONFIGS.items():
        rows = ruler(config, SHORT_ROWS, **settings)
        equal = count_equal(ours(DTYPE, 0)(rows), ours(DTYPE, 0, prefix_cache=False)(rows))
        print(
            f"{config} {settings}: {equal} of {len(rows)} replies equal with and without reuse.",
            flush=True,
        )
