"""RULER: the 13 tasks at the six lengths that model reports quote."""

from release import build_and_push

if __name__ == "__main__":
    build_and_push(
        "ruler",
        configs=[f"*_{size}k" for size in (4, 8, 16, 32, 64, 128)],
        seed=42,
        version="1.0.0",
    )
