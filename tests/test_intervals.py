"""The intervals, by simulation on each suite's real clusters."""

import math
import statistics
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pytest
from helpers import scored_row, write_jsonl

import longneedle
from longneedle.building.registry import SUITES, cluster_of
from longneedle.core.rows import BriefRow
from longneedle.models import Reply
from longneedle.results.headlines import headline_figure
from longneedle.results.row_scores import score_row
from longneedle.results.stored_scores import StoredScores
from longneedle.scoring.aggregate import gap_between, mean
from longneedle.scoring.intervals import Z_95, wilson
from longneedle.store.reading import StoredDataset

TRIALS = 400
PAGES = {"page_width": 200, "page_height": 200, "font_size": 4}
GRIDS = {
    "single": ("needlebench_v2", "single_en_4k", {"lengths": "500,600,700,800"}),
    "needlebench": (
        "needlebench_v2",
        ["single_*_1k", "multi_re*_1k"],
        {"samples": 10, "depths": "0,50,100"},
    ),
    "atc": ("needlebench_v2", ["atc_2", "atc_8", "atc_32", "atc_64"], {}),
    "ruler": (
        "ruler",
        [f"{t}_{n}" for t in ("vt", "fwe", "niah_single_2") for n in (800, 900, 1000)],
        {"samples": 25},
    ),
    "nolima": ("nolima", ["hard_250", "hard_500"], {"depths": "0,50,100", "haystacks": 2}),
    "mrcr": ("mrcr", ["2needle_3k", "2needle_4k", "2needle_5k"], {"samples": 30}),
    "locomo": ("locomo", "all", {"samples": 30}),
    "vtcbench": ("vtcbench", "retrieval_100", {"samples": 2, "depths": "0,30,60,100", **PAGES}),
    "wild": (
        "vtcbench_wild",
        "default",
        {"samples": 40, "lengths": "100,200", "compression_ratio": 3},
    ),
}
# Each gives a cluster's chance of a right answer, with its mean.
DIFFICULTIES = [
    (lambda draw, size: draw.beta(2, 1, size), 2 / 3),
    (lambda draw, size: draw.beta(1.8, 0.2, size), 0.9),
    (lambda draw, size: draw.random(size) < 0.5, 0.5),
    (lambda draw, size: draw.random(size) < 0.9, 0.9),
]


@pytest.fixture(params=GRIDS)
def grid(request):
    suite, configs, options = GRIDS[request.param]
    if suite in ("locomo", "vtcbench_wild"):
        file = request.getfixturevalue("upstream") / "locomo/locomo10.json"
        options = options | {"sources": {"conversations": file}}
    made = longneedle.generate(suite, configs, **options)
    splits = made.values() if isinstance(made, dict) else [made]
    long = ["messages", "images", "segments", "_context"]
    records = [
        r for s in splits for r in s.remove_columns([n for n in long if n in s.column_names])
    ]
    rows = [score_row(BriefRow.from_record(r), Reply("", ""), StoredScores()) for r in records]
    rows = [msgspec.structs.replace(row, paper_score=None) for row in rows]
    return rows, partial(headline_figure, suite)


def with_scores(rows, scores):
    return [
        msgspec.structs.replace(row, score=float(s)) for row, s in zip(rows, scores, strict=True)
    ]


@pytest.mark.slow
def test_intervals_cover_the_truth_and_are_not_needlessly_wide(grid):
    rows, headline = grid
    draw, index = (
        np.random.default_rng(0),
        np.unique([row.cluster for row in rows], return_inverse=True)[1],
    )
    for chances, truth in DIFFICULTIES:
        covered = 0
        for _ in range(TRIALS):
            figure = headline(
                with_scores(rows, draw.random(len(rows)) < chances(draw, index.max() + 1)[index])
            )
            covered += figure.low <= truth <= figure.high
        assert covered / TRIALS >= 0.92, truth
    for truth in (0.5, 0.85):
        figures = [headline(with_scores(rows, draw.random(len(rows)) < truth)) for _ in range(60)]
        before = [wilson(f.score, 1 / f.errors.squared_row_weights) for f in figures]
        assert sum(f.high - f.low for f in figures) <= 1.3 * sum(high - low for low, high in before)


@pytest.mark.slow
@pytest.mark.parametrize(("clusters", "size"), [(10, 44), (40, 6), (300, 1)])
def test_paired_differences(clusters, size):
    draw, count = np.random.default_rng(1), clusters * size
    rows = [scored_row(0.0, cluster=str(n // size)) for n in range(count)]

    def gap(one, other):
        return gap_between(mean("", with_scores(rows, one)), mean("", with_scores(rows, other)))

    for lost, truth in (
        (lambda: draw.random(clusters) < 0.1, 0.08),
        (lambda: draw.beta(1, 3, clusters), 0.2),
    ):
        covered = 0
        for _ in range(TRIALS):
            one = draw.random(count) < 0.8
            found = gap(one, one & (draw.random(count) >= lost().repeat(size)))
            covered += found.low <= truth <= found.high
        assert covered / TRIALS >= 0.92, truth
    widths = []
    for _ in range(100):
        one, other = draw.random((2, count)) < 0.7
        before = 2 * Z_95 * statistics.stdev([*(one * 1.0 - other), 1, -1]) / math.sqrt(count + 2)
        widths.append(((found := gap(one, other)).high - found.low) / before)
    assert statistics.fmean(widths) <= 1.3


@pytest.mark.slow
def test_paired_differences_on_nolima_where_a_fact_is_lost_in_both_word_orders():
    made = longneedle.generate("nolima", "main_250", depths="0,50,100", haystacks=1)
    briefs = [BriefRow.from_record(record) for record in made.remove_columns("messages")]
    rows = [scored_row(0.0, cluster=cluster_of(row)) for row in briefs]
    facts = [row.value("needle_id").removesuffix("Inv") + row.value("test_id") for row in briefs]
    names, fact_of_row = np.unique(facts, return_inverse=True)
    draw = np.random.default_rng(2)
    for share in (0.1, 0.3):
        covered = 0
        for _ in range(TRIALS):
            one = draw.random(len(rows)) < 0.9
            other = one & (draw.random(len(names)) >= share)[fact_of_row]
            gap = gap_between(mean("", with_scores(rows, one)), mean("", with_scores(rows, other)))
            covered += gap.low <= 0.9 * share <= gap.high
        assert covered / TRIALS >= 0.92, share


def test_with_three_facts_a_higher_score_never_has_a_lower_floor():
    rows = [scored_row(0.0, cluster=str(n % 3)) for n in range(33)]
    figures = [mean("", with_scores(rows, np.arange(33) < right)) for right in range(34)]
    floors = [figure.low for figure in figures]
    ceilings = [figure.high for figure in figures]
    assert floors == sorted(floors) and ceilings[0] == min(ceilings)


@pytest.mark.slow
def test_three_facts_cover_the_truth():
    rows = [scored_row(0.0, cluster=str(n // 11)) for n in range(33)]
    draw = np.random.default_rng(3)
    for chances, truth in DIFFICULTIES:
        covered = 0
        for _ in range(TRIALS):
            figure = mean("", with_scores(rows, draw.random(33) < chances(draw, 3).repeat(11)))
            covered += figure.low <= truth <= figure.high
        assert covered / TRIALS >= 0.92, truth


def test_identical_runs_on_three_facts_are_called_a_tie(tmp_path):
    facts = [
        {"fact": f"Box {n} has {n}17 eggs.", "question": f"Box {n}?", "answer": f"{n}17"}
        for n in (1, 2, 3)
    ]
    sources = {"facts": write_jsonl(tmp_path / "facts.jsonl", facts)}
    longneedle.build("niah", "facts_1k", out=tmp_path / "data", sources=sources)
    runs = {name: longneedle.run(tmp_path / "data", model=lambda chat: "117 217") for name in "ab"}
    longneedle.report(runs, tmp_path / "report.html")
    assert "the same score on each of 33 shared rows" in (tmp_path / "report.html").read_text()


def test_a_format_1_dataset_has_clusters():
    stored = StoredDataset(Path(__file__).parent / "released/b879a91/dataset")
    sizes = {
        name: len(set(map(cluster_of, stored.brief_rows(name))))
        for name in ("single_en_1k", "all", "mc_1k", "vt_2k")
    }
    assert sizes == {"single_en_1k": 1, "all": 2, "mc_1k": 20, "vt_2k": 2}


def lengths_of(*cells):
    """Each cell is how many of 100 rows are right, and how many are answered."""
    rows = [
        scored_row(float(n < right), task="vt", target_tokens=4096 << power, answered=n < answered)
        for power, (right, answered) in enumerate(cells)
        for n in range(100)
    ]
    return SUITES.get("ruler").summary_of(rows)


def test_an_effective_length_has_a_range_and_says_what_was_not_measured():
    summary = lengths_of((100, 100), (88, 100), (82, 100), (50, 100))
    assert summary.effective_length == "8k"
    assert summary.effective_length_range == (8192, 4096, 16384, "8k (95% range: 4k to 16k)")
    summary = lengths_of((100, 100), (90, 90), (89, 89))
    assert summary.effective_length == "at least 8k; 16k not measured"
    assert summary.effective_length_range.high is None
    curve = summary.curves[0].as_dict()
    points = [(point["score"], point["answered"], point["rows"]) for point in curve["points"]]
    assert points == [(1, 100, 100), (0.9, 90, 100), (None, 89, 100)]
    assert list(curve["outcomes"].values()) == ["passes", "passes", "not measured"]
    assert lengths_of((100, 100), (80, 92)).effective_length == "at least 4k; 8k not measured"
    assert lengths_of((100, 100), (35, 50)).effective_length == "4k"
    assert lengths_of((0, 0), (0, 0)).effective_length == "4k, 8k not measured"


@pytest.mark.parametrize(("clusters", "size"), [(3, 11), (10, 44), (40, 6), (60, 1)])
def test_an_interval_holds_those_of_any_scores_on_its_unanswered_rows(clusters, size):
    draw, count = np.random.default_rng(4), clusters * size
    rows = [scored_row(0.0, cluster=str(n // size), task=str(n % 2)) for n in range(count)]
    for _ in range(60):
        chances = draw.choice([0, 0.5, 0.9, 1], clusters if draw.random() < 0.5 else 1)
        whole = with_scores(rows, draw.random(count) < np.resize(chances.repeat(size), count))
        before = mean("", whole)
        for lost in np.array_split(draw.permutation(count)[: count // 4], 4):
            for place in lost:
                whole[place] = msgspec.structs.replace(whole[place], answered=False)
            after = mean("", whole)
            assert after.low <= before.low + 1e-12 and after.high >= before.high - 1e-12
            before = after


def test_one_unanswered_row_hardly_widens_an_interval():
    rows = [scored_row(0.0, cluster=str(n // 44)) for n in range(440)]
    rows = with_scores(rows, np.random.default_rng(5).random(440) < 0.8)
    whole = mean("", rows)
    rows[0] = msgspec.structs.replace(rows[0], answered=False)
    assert whole.low - 0.01 < mean("", rows).low <= whole.low
