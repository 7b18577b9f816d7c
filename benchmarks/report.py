"""A report of 10 runs of 50,000 rows each."""

import random
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import longneedle
from benchmarks.timing import command_cost, seconds
from longneedle.core.rows import Message


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, draw = Path(scratch), random.Random(0)
        configs = [
            f"niah_{task}_{n}" for task in ("single_2", "multikey_1") for n in range(400, 900, 100)
        ]
        longneedle.build("ruler", configs, out=folder / "data", samples=5_000)

        def model(messages: list[Message]) -> str:
            return messages[0]["content"] if draw.random() < 0.8 else "No idea. " * 30

        runs = [folder / f"run{number}" for number in range(10)]
        for out in runs:
            longneedle.run(
                folder / "data", model=longneedle.models.Function(model, out.name), out=out
            )
        elapsed, peak = command_cost("report", *runs, "--out", folder / "report.html")
        size = (folder / "report.html").stat().st_size / 1e6
        print(f"{elapsed:.0f} s, a peak of {peak:.0f} MB, and a page of {size:.0f} MB")
        with sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            print(
                f"It opens in "
                f"{seconds(lambda: tab.goto((folder / 'report.html').as_uri()), 1):.1f} s"
            )
