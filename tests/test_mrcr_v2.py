import csv

import pytest
from helpers import build_verified, prompt

from longneedle.scoring import mrcr_v2_score

MARK, TIDE = "Ab3dEf6hIj9l", "The tide went out at noon."
FOX = "the quick brown fox jumps over the lazy dog. " * 6


@pytest.mark.parametrize(
    ("answer", "reply", "score"),
    [
        (TIDE, f"Sure: {MARK} {TIDE}", 1),
        (TIDE, f"{MARK}The tide came in at dawn.", 0.6667),
        (TIDE, MARK + TIDE + MARK, 0),
        ("tide", f"{MARK}diet", 0.25),
        (FOX, f"{MARK}a{FOX[3:]}", 0),
    ],
)
def test_worked_scores(answer, reply, score):
    assert round(mrcr_v2_score(reply, MARK + answer), 4) == score


def test_rows_of_a_transcript_are_neighbours_and_load_from_csv(tmp_path):
    rows = build_verified(tmp_path / "ours", "mrcr_v2", "4needle_8k", samples=6, questions=3)
    openings = [prompt(row).rpartition("User:")[0] for row in rows]
    assert [openings.index(opening) for opening in openings] == [0, 0, 0, 3, 3, 3]
    with (path := tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["queries", "answer", "view_ops", "context_len", "num_relevant"])
        for row, opening in zip(rows, openings, strict=True):
            writer.writerow([prompt(row), *row["answers"], prompt(row)[len(opening) :], 8000, 4])
    loaded = build_verified(tmp_path / "csv", "mrcr_v2", "4needle_8k", sources={"rows": path})
    assert list(map(prompt, loaded)) == list(map(prompt, rows))
    assert len({row["transcript_id"] for row in loaded}) == 2
