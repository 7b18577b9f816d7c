"""VTCBench: its three tasks in the default style."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("vtcbench", configs=["*"], seed=42, version="1.0.0")
