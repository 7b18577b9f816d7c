"""Peak memory for 500 rows of 1m tokens, and for ten times the rows."""

from pathlib import Path

from benchmarks.timing import build_command


def run(data: Path) -> None:
    for config in ("niah_single_2_1m", "niah_multikey_3_1m"):
        command = ["ruler", config, "--source", f"haystack={data / 'essays'}", "--samples"]
        (short, few), (long, many) = (build_command(*command, rows) for rows in (500, 5000))
        print(
            f"{config}: {few:.0f} MB; ten times the rows take {many / few:.2f} × the memory "
            f"and {long / short:.1f} × the time"
        )
