"""DeepMind's MRCR v2: 2, 4 and 8 needles, from 8k to 1m."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("mrcr_v2", configs=["*"], seed=42, version="1.0.0")
