"""`questions=K` puts K rows on each context, each like a row that is drawn alone."""

from collections import Counter
from statistics import fmean, variance

import pytest
from helpers import build_verified, prompt, write_jsonl

import longneedle
from longneedle import LongneedleError
from longneedle.building.registry import cluster_of
from longneedle.core.rows import Row
from longneedle.models.asking import Asking

TASKS = [
    ("ruler", "niah_multikey_1_2k", {}),
    ("ruler", "niah_multikey_2_2k", {}),
    ("ruler", "niah_multikey_3_2k", {}),
    ("graphwalks", "bfs_4k", {}),
    ("graphwalks", "parents_4k", {}),
    ("mrcr", "4needle_8k", {}),
    ("mrcr_v2", "4needle_8k", {}),
    ("niah", "facts_2k", {"distractors": 5, "depths": [0, 20, 40, 60, 80, 100]}),
]


def contexts_of(records):
    """The requests on each context, which must be stored together and be one cluster."""
    contexts = {}
    clusters = set()
    for row in map(Row.from_record, records):
        request = Asking().request(row)
        assert request.context_id not in list(contexts)[:-1]
        contexts.setdefault(request.context_id, []).append(request)
        clusters.add((request.context_id, cluster_of(row)))
    assert len(clusters) == len(contexts) == len({cluster for _, cluster in clusters})
    return list(contexts.values())


def parquet_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.parquet"))


@pytest.mark.parametrize("split", ["test", "train"])
@pytest.mark.parametrize(("suite", "config", "settings"), TASKS)
def test_rows_share_contexts_verify_and_rebuild(tmp_path, suite, config, settings, split):
    samples = 1 if suite == "niah" else 10
    options = {"samples": samples, "questions": 4, "split": split, **settings}
    rows = build_verified(tmp_path / "a", suite, config, **options)
    contexts = contexts_of(rows)
    assert [len(own) for own in contexts] == ([4] * 15 if suite == "niah" else [4, 4, 2])
    assert all(len({request.question for request in own}) == len(own) for own in contexts)
    assert longneedle.rebuild(tmp_path / "a", out=tmp_path / "b")[config]["rows"] == len(rows)
    # Any row can be made alone, and more samples change none.
    generator = longneedle.Generator(suite, **options | {"samples": 2 * samples})
    assert [generator.row(config, index) for index in (9, 2)] == [rows[9], rows[2]]


def features(row):
    found = {"tokens": row["n_tokens"] // 50, "answers": len(row["answers"])}
    found["needles"] = len(row["needles"])
    for needle in row["needles"]:
        if needle["role"] == "target":
            found["depth"] = needle["depth"]
    return found


@pytest.mark.parametrize(("suite", "config", "settings"), TASKS)
def test_a_row_alone_is_like_one_drawn_with_no_others(suite, config, settings):
    def drawn(questions):
        samples = 8 if suite == "niah" else 120 * questions
        options = {"samples": samples, "questions": questions, **settings}
        rows = list(longneedle.generate(suite, config, streaming=True, **options))
        # One row of each context is taken, in each place in turn, so that they are independent.
        return [features(rows[questions * n + n % questions]) for n in range(120)]

    alone = drawn(1)
    shared = drawn(4)
    for name in alone[0]:
        values = [[row[name] for row in rows] for rows in (alone, shared)]
        if name == "tokens":
            assert fmean(values[1]) == pytest.approx(fmean(values[0]), rel=0.02)
            continue
        for power in (1, 2):
            one, other = ([value**power for value in own] for own in values)
            standard_error = ((variance(one) + variance(other)) / len(one)) ** 0.5
            assert abs(fmean(one) - fmean(other)) <= 3.5 * standard_error, name


def test_a_grid_of_several_cells_keeps_each_context_together(tmp_path):
    rows = build_verified(tmp_path, "mrcr", "all_8k", samples=6, questions=4)
    assert [len(own) for own in contexts_of(rows)] == [4, 4, 4, 2, 2, 2]
    assert set(Counter(row["n_needles"] for row in rows).values()) == {6}
    assert "ask for some again" in (tmp_path / "README.md").read_text()


def test_facts_that_answer_each_other_never_share_a_context(tmp_path):
    facts = [
        {
            "fact": f"{name} lives in {town}.",
            "question": f"Where does {name} live{tail}?",
            "answer": town,
        }
        for name, town, tail in [
            ("Ada", "Oslo", ""),
            ("Ben", "Oslo", ""),
            ("Cy", "Lima", ", as far as anybody can tell from these many long documents" * 3),
            ("Di", "Bern", ""),
        ]
    ]
    sources = {"facts": write_jsonl(tmp_path / "facts.jsonl", facts)}
    rows = build_verified(
        tmp_path / "out", "niah", "facts_1k", sources=sources, distractors=3, questions=3
    )
    assert len(rows) == 4 * 11 and max(map(len, contexts_of(rows))) == 3
    assert all(prompt(row).count(row["answers"][0]) == 1 for row in rows)


@pytest.mark.parametrize(
    ("suite", "config", "settings"),
    [
        ("ruler", "niah_multikey_3_32k", {}),
        ("ruler", "niah_multikey_2_512k", {}),
        ("graphwalks", "bfs_64k", {}),
        ("mrcr", "8needle_32k", {}),
    ],
)
def test_a_context_is_stored_about_once(tmp_path, suite, config, settings):
    for questions in (1, 8):
        out = tmp_path / str(questions)
        longneedle.build(suite, config, out=out, samples=questions, questions=questions, **settings)
    assert parquet_bytes(tmp_path / "8") < 1.3 * parquet_bytes(tmp_path / "1")


@pytest.mark.parametrize(
    ("suite", "config", "settings", "reason"),
    [
        ("ruler", "niah_single_2_2k", {}, "made for one question"),
        ("ruler", "cwe_2k", {}, "made for one question"),
        ("nolima", "hard_1k", {}, "made for one question"),
        ("locomo", "all", {}, "share their conversations already"),
        ("niah", "passkey_1k", {}, "made for one question"),
        ("niah", "facts_1k", {}, "Set distractors=7"),
        ("ruler", "niah_multikey_1_2k", {}, "raise num_needle_k"),
        ("graphwalks", "bfs_4k", {"answer_size": 3}, "allows one question"),
        ("ruler", "niah_multikey_3_512", {}, "length is too small"),
    ],
)
def test_a_task_that_cannot_share_says_why(suite, config, settings, reason):
    with pytest.raises(LongneedleError, match=reason):
        longneedle.generate(suite, config, questions=8, **settings)
