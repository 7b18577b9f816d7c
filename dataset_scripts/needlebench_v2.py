"""NeedleBench V2: every task at every size in both languages, and ATC."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("needlebench_v2", configs=["*"], seed=42, version="1.0.0")
