"""What `build --dry-run` estimates for each suite's largest config, against its size when built."""

import tempfile
from pathlib import Path

import longneedle
from longneedle.building.build import size_configs
from longneedle.building.planning import plan_configs
from longneedle.building.registry import SUITES
from longneedle.core.options import Options


def _sources(suite: str, data: Path) -> dict[str, Path]:
    if "conversations" in SUITES.get(suite).sources:
        return {"conversations": next((data / "locomo").glob("*.json"))}
    return {}


def _largest_config(suite: str, options: Options) -> str:
    plans = plan_configs(suite, [], options)
    return max(plans, key=lambda plan: plan.entry.rows * plan.rows.row_bytes).name


def run(data: Path) -> None:
    print("| config | estimate, MB | built, MB | ratio |\n|---|---|---|---|")
    for suite in SUITES.names():
        sources = _sources(suite, data)
        options = Options(sources=sources)
        config = _largest_config(suite, options)
        estimate = size_configs(suite, config, options, out=None)[config]["bytes"] / 1e6
        with tempfile.TemporaryDirectory() as out:
            longneedle.build(suite, config, out=out, sources=sources)
            built = sum(shard.stat().st_size for shard in Path(out).glob("*/*.parquet")) / 1e6
        figures = f"{estimate:,.1f} | {built:,.1f} | {estimate / built:.2f}"
        print(f"| {suite} `{config}` | {figures} |", flush=True)
