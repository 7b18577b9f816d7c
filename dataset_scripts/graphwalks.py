"""GraphWalks: both tasks, from 1k to 1m."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("graphwalks", configs=["*"], seed=42, version="1.0.0")
