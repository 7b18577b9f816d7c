"""A reply is scored once, whole, and every view shows that score."""

import csv
import json

import pytest

import longneedle
from longneedle.scoring.metric import Metric

PREAMBLE = (
    "I have read all the sessions of this conversation, and weighed each turn with care. " * 3
)


@pytest.fixture
def traps(conversations, tmp_path):
    """LoCoMo's adversarial rows, on twelve conversations."""
    [sample] = json.loads(conversations.read_bytes())
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([sample | {"sample_id": f"c{number}"} for number in range(12)]))
    longneedle.build(
        "locomo", "adversarial", out=tmp_path / "data", sources={"conversations": path}
    )
    return tmp_path / "data"


def wordy(messages):
    return PREAMBLE + "No information available."


def curt(messages, id):
    return "No information available." if "/c1" in id else "Paris."


def test_a_report_from_run_folders_names_the_winner_by_whole_replies(traps, tmp_path):
    runs = [longneedle.run(traps, model=m, out=tmp_path / m.__name__) for m in (curt, wordy)]
    scores = [run.summary["suites"]["locomo"]["headline"]["score"] for run in runs]
    assert scores == [0.25, 1]
    for number, given in enumerate([runs, [tmp_path / "curt", tmp_path / "wordy"]]):
        tables = tmp_path / f"tables{number}"
        page = longneedle.report(given, tmp_path / f"{number}.html", tables=tables)
        assert "curt is worse than wordy by 75.0 points" in page.read_text(encoding="utf-8")
        with (tables / "differences.csv").open(encoding="utf-8-sig") as file:
            assert {float(line["difference"]) for line in csv.DictReader(file)} == {-0.75}


def test_each_reply_is_scored_once_by_each_of_its_metrics(traps, tmp_path, monkeypatch):
    scored = []
    score = Metric.score

    def counting(metric, reply, answers, options):
        scored.append(reply)
        return score(metric, reply, answers, options)

    monkeypatch.setattr(Metric, "score", counting)
    results = longneedle.run(traps, model=wordy)
    assert results.summary["score"] == results.to_pandas().score.mean() == 1
    longneedle.report(results, tmp_path / "report.html")
    # These rows' own metric is the paper's too.
    assert scored == [wordy([])] * 12
