"""LoCoMo: all five categories. It is CC BY-NC 4.0, so a public push needs --allow-restricted."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("locomo", configs=["*"], official=True, seed=42, version="1.0.0")
