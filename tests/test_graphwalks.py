import json

import pytest
from helpers import build_verified

import longneedle
from longneedle.scoring import set_f1


@pytest.mark.parametrize(
    ("reply", "answer", "score"),
    [
        ("Final Answer: [a, b]", "ab", 1),
        ("Final Answer: [b, a, a, x]", "abcd", 4 / 7),
        ("Final Answer: [x]", "ab", 0),
        ("Final Answer: []", "", 1),
        ("none", "", 0),
        ("Final Answer: [a, b]\n", "ab", 0),
    ],
)
def test_worked_scores(reply, answer, score):
    assert set_f1(reply, list(answer)) == score


@pytest.mark.parametrize("task", ["bfs", "parents"])
@pytest.mark.parametrize("size", [0, 7])
def test_the_shape_is_what_was_set(tmp_path, task, size):
    shape = {"out_degree": 3, "depth": 3, "answer_size": size}
    for row in build_verified(tmp_path, "graphwalks", f"{task}_4k", samples=8, **shape):
        assert (row["out_degree"], len(row["answers"])) == (3, size)
        assert row["search_depth"] == (3 if task == "bfs" else None)


def test_an_impossible_shape_is_refused():
    with pytest.raises(longneedle.LongneedleError, match="No BFS reaches 9"):
        longneedle.generate("graphwalks", "bfs_4k", out_degree=2, depth=2, answer_size=9)


def test_real_rows_are_solved_and_scored(upstream, tmp_path):
    path = upstream / "graphwalks/rows.jsonl"
    built = longneedle.build("graphwalks", out=tmp_path, sources={"rows": path})
    assert sum(config["rows"] for config in built.values()) == 4
    assert longneedle.verify(tmp_path)["ok"]
    for row in map(json.loads, path.read_text().splitlines()):
        assert set_f1(row["reply"], row["answer_nodes"]) == row["f1"]
