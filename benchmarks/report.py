"""A report of 10 runs of 50,000 rows each."""

import random
import shutil
import tempfile
import time
from pathlib import Path

import msgspec
from playwright.sync_api import sync_playwright

import longneedle
from benchmarks.timing import children_cpu_seconds, command_cost, seconds
from longneedle.core.rows import Message

_MODELS = 10
_SAMPLES = 5_000
_CONFIGS = [
    f"niah_{task}_{length}"
    for task in ("single_2", "multikey_1")
    for length in range(400, 900, 100)
]


def _make_runs(folder: Path) -> list[Path]:
    """Four replies in five repeat the whole prompt, which is the slowest kind to score."""
    longneedle.build("ruler", _CONFIGS, out=folder / "data", samples=_SAMPLES)
    draw = random.Random(0)

    def reply(messages: list[Message]) -> str:
        if draw.random() < 0.8:
            return messages[0]["content"]
        return "No idea. " * 30

    runs = [folder / f"run{number}" for number in range(_MODELS)]
    for out in runs:
        longneedle.run(folder / "data", model=longneedle.models.Function(reply, out.name), out=out)
    return runs


def _seconds_to_parse(runs: list[Path]) -> float:
    """The floor: the CPU time to parse the replies and the rows, and do nothing with them."""
    start = time.process_time()
    for path in (run / name for run in runs for name in ("replies.jsonl", "rows.jsonl")):
        with path.open("rb") as file:
            for line in file:
                msgspec.json.decode(line)
    return time.process_time() - start


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = _make_runs(Path(scratch))
        page = Path(scratch, "report.html")
        before = children_cpu_seconds()
        _, peak = command_cost("report", *runs, "--out", page)
        cpu_seconds = children_cpu_seconds() - before
        ratio = cpu_seconds / _seconds_to_parse(runs)
        print(f"{cpu_seconds:.0f} CPU s, {ratio:.1f} times the parsing of its files alone")
        print(f"A peak of {peak:.0f} MB, and a page of {page.stat().st_size / 1e6:.0f} MB")
        with sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            print(f"It opens in {seconds(lambda: tab.goto(page.as_uri()), 1):.1f} s")
