"""`run` beside lm-evaluation-harness's `hf` back end, on rows that share no text."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import longneedle
from longneedle.models import Transformers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Each row of this task has a haystack of its own. The number is of rows.
CONFIGS = {"niah_multikey_2_1k": 16, "niah_multikey_2_4k": 4}
DTYPES = ("float32", "bfloat16")
BATCH_SIZES = (1, 4, 16)
_TRIAL_CONFIG = "niah_multikey_2_512"

Ask = Callable[[Any], list[str]]  # From rows to their replies.
Side = Callable[[str, int], Ask]  # From a type and a batch size to a loaded model.


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    batch_size: int
    replies: list[str]


def ours(dtype: str, batch_size: int) -> Ask:
    model = Transformers(MODEL, model_options={"dtype": dtype}, batch_size=batch_size)
    return lambda rows: list(longneedle.run(rows, model=model).to_pandas().prediction)


def harness(dtype: str, batch_size: int) -> Ask:
    import torch
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = HFLM(MODEL, dtype=dtype, batch_size=batch_size, device=device)

    def ask(rows: Any) -> list[str]:
        requests = []
        for number, row in enumerate(rows):
            prompt = model.apply_chat_template(row["messages"])
            options = {"until": [], "max_gen_toks": row["max_new_tokens"], "do_sample": False}
            requests.append(Instance("generate_until", row, (prompt, options), number))
        return model.generate_until(requests, disable_tqdm=True)

    return ask


def _rows(config: str, count: int) -> Any:
    return longneedle.generate("ruler", config, samples=count, tokenizer=MODEL, chat_template=True)


def timed(side: Side, dtype: str, batch_size: int, rows: Any) -> Timing:
    """Loading the model is not timed."""
    ask = side(dtype, batch_size)
    began = time.perf_counter()
    cpu_began = time.process_time()
    replies = ask(rows)
    return Timing(time.perf_counter() - began, time.process_time() - cpu_began, batch_size, replies)


def _best_dtype(side: Side) -> str:
    rows = _rows(_TRIAL_CONFIG, 2)
    timed(side, DTYPES[0], 1, rows)  # The first call pays for imports and warming up.
    return min(DTYPES, key=lambda dtype: timed(side, dtype, 2, rows).seconds)


def run(data: Path) -> None:
    dtypes = {side: _best_dtype(side) for side in (ours, harness)}
    print("| config | side | type | batch | s a row | CPU s a row |\n|---|---|---|---|---|---|")
    for config, count in CONFIGS.items():
        rows = _rows(config, count)
        timings: dict[Side, list[Timing]] = {ours: [], harness: []}
        for batch_size in (size for size in BATCH_SIZES if size <= count):
            for side, dtype in dtypes.items():
                timing = timed(side, dtype, batch_size, rows)
                timings[side].append(timing)
                times = f"{timing.seconds / count:.2f} | {timing.cpu_seconds / count:.2f}"
                print(f"| {config} | {side.__name__} | {dtype} | {batch_size} | {times} |")
        _print_ratio(config, min(timings[ours]), min(timings[harness]), timings[ours][0])


def count_equal(replies: list[str], others: list[str]) -> int:
    return sum(map(str.__eq__, replies, others))


def _print_ratio(config: str, our_best: Timing, their_best: Timing, alone: Timing) -> None:
    like_theirs = count_equal(our_best.replies, their_best.replies)
    like_alone = count_equal(our_best.replies, alone.replies)
    print(
        f"{config}: {their_best.seconds / our_best.seconds:.2f} times as fast, and "
        f"{their_best.cpu_seconds / our_best.cpu_seconds:.2f} in CPU time. Of "
        f"{len(our_best.replies)} replies, {like_theirs} equal the harness's, and "
        f"{like_alone} equal ours of one row at a time.",
        flush=True,
    )
