"""MRCR: 2, 4 and 8 needles, one config for each bin."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("mrcr", configs=["?needle_*"], seed=42, version="1.0.0")
