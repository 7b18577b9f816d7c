"""NoLiMa: the main and hard sets, from 250 to 128k tokens."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("nolima", configs=["main_*", "hard_*"], seed=42, version="1.0.0")
