"""VTCBench-Wild: the snapshot. Its Memory split needs --official or LoCoMo's file."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("vtcbench_wild", configs=["default"], seed=42, version="1.0.0")
