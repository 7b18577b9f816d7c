"""Whole commands: ten times the rows, the length or the configs, and two workers."""

import tempfile
from pathlib import Path

import longneedle
from benchmarks.timing import build_command, seconds


def _build_configs(count: int) -> None:
    """Each config is one short row, and no process is started, so what grows faster shows."""
    configs = [f"vt_{length}" for length in range(1000, 1000 + count)]
    with tempfile.TemporaryDirectory() as out:
        longneedle.build("ruler", configs, out=out, samples=1, workers=1)


def run(data: Path) -> None:
    def build(config: str, rows: int, workers: int = 1) -> tuple[float, float]:
        source = f"haystack={data / 'essays'}"
        return build_command(
            "ruler", config, "--source", source, "--samples", rows, "--workers", workers
        )

    twenty = seconds(lambda: _build_configs(20))
    two_hundred = seconds(lambda: _build_configs(200))
    print(f"200 configs in place of 20: {two_hundred / twenty:.1f} × the time", flush=True)
    (base, few), (tenfold, many) = (build("niah_single_2_1m", rows) for rows in (500, 5000))
    print(f"500 rows at 1m: {base:.0f} s and {few:.0f} MB")
    print(f"ten times the rows: {tenfold / base:.1f} × the time, {many / few:.2f} × the memory")
    shorter, _ = build("niah_single_2_104858", 5000)
    print(f"ten times the length, up to 1m: {tenfold / shorter:.1f} × the time")
    parallel, _ = build("niah_single_2_1m", 5000, workers=2)
    print(f"two workers: {tenfold / parallel:.2f} × as fast as one, which takes {tenfold:.0f} s")
