"""Each benchmark's own aggregation, on the figures that its authors published."""

import pytest
from helpers import knowing, scored_row

import longneedle
from longneedle.building.registry import SUITES
from longneedle.scoring.aggregate import mean, mean_of

OTHER_COLUMNS = dict.fromkeys(["desired_msg_index", "total_messages", "n_chars", "haystack_id"], 0)
OTHER_COLUMNS |= dict.fromkeys(["question", "reasoning_type", "random_string_to_prepend"], "")


def summary_of(suite, rows):
    rows = [OTHER_COLUMNS | {"config": str(row.get("target_tokens"))} | row for row in rows]
    summary = SUITES.get(suite).summary_of([scored_row(**row) for row in rows])
    return summary, {figure.label: round(100 * figure.score, 1) for figure in summary.figures}


def ruler_rows(percents):
    return [
        {"task": "vt", "target_tokens": 4096 << power, "score": percent / 100}
        for power, percent in enumerate(percents)
    ]


def test_ruler():
    summary, figures = summary_of("ruler", ruler_rows([96.6, 96.3, 95.2, 93.2, 87.0, 81.2]))
    assert list(figures.values()) == [91.6, 89.0, 94.1] and summary.effective_length == "64k"
    assert "average (1 of 13 tasks)" in figures
    assert summary_of("ruler", ruler_rows([90, 85.6, 90]))[0].effective_length == "4k"


@pytest.mark.parametrize(
    ("base", "percents", "effective"),
    [(99.3, [98.1, 98.0, 95.7, 89.2, 81.6, 69.7], "8k"), (92.4, [76.3], "below 1k")],
)
def test_nolima(base, percents, effective):
    question = {"task": "main", "needle_id": "n", "test_id": "t", "hop": "onehop"}
    lengths = {250: base} | {1000 << power: percent for power, percent in enumerate(percents)}
    rows = [
        question | {"target_tokens": n, "score": p / 100, "answers": [name], "cluster": name}
        for n, p in lengths.items()
        for name in "ABCDEFGHIJ"
    ]
    summary, figures = summary_of("nolima", rows)
    assert figures["base score (main)"] == base and summary.effective_length == effective


def test_nolimas_base_takes_each_questions_own_best_length():
    rows = [
        {
            "task": "main",
            "needle_id": "n",
            "test_id": str(best),
            "hop": "h",
            "target_tokens": length,
        }
        | {"score": float(length == best)}
        for best in (250, 500)
        for length in (250, 500)
    ]
    assert summary_of("nolima", rows)[1]["base score (main)"] == 100


def test_mrcr_area():
    percents = [87.6, 68.0, 70.4, 57.5, 55.5]
    rows = [{"n_needles": 8, "bin_index": n, "score": p / 100} for n, p in enumerate(percents)]
    assert summary_of("mrcr", rows)[1]["area, 8k to 128k"] == 61.6


def test_needlebench_weighs_tasks_and_languages_alike(tmp_path):
    built = longneedle.build("needlebench_v2", ["*_4k", "atc_4"], out=tmp_path, samples=1)
    model = knowing(tmp_path, lambda row: row.config == "multi_retrieval_zh_4k")
    summary = longneedle.run(tmp_path, list(built), model=model).summary["suites"]["needlebench_v2"]
    scores = {figure["label"]: figure["score"] for figure in summary["figures"]}
    assert scores["overall at 4k"] == pytest.approx(1 / 6)
    assert (scores["multi_retrieval"], scores["ATC (en)"]) == (0.5, 0)


def test_intervals():
    rows = [scored_row(float(number < 81)) for number in range(263)]
    figure = mean("", rows)
    # The first worked example of Newcombe (1998), by Wilson's method.
    assert (round(figure.low, 4), round(figure.high, 4), figure.rows) == (0.2553, 0.3662, 263)
    assert mean_of("", [figure, figure]).low == pytest.approx(mean("", rows * 2).low)
    assert mean_of("", [figure, mean("", rows[:1])]).effective_rows < 4
