"""Needle in a haystack: built-in facts and the pass key, from 1k to 128k."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push("niah", configs=["*"], seed=42, version="1.0.0")
