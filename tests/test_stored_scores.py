"""A metric runs once for each reply, and a folder is written to only when there is news."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import snapshot, write_jsonl
from model_server import completion

import longneedle
from longneedle.authoring import GridSettings, Metric, Suite
from longneedle.scoring.metric import METRICS

RELEASED = Path(__file__).parent / "released"
CALLS = []


def counted(prediction, references, worth=1.0):
    CALLS.append(prediction)
    return worth * (references[0] in prediction)


class CodeSettings(GridSettings):
    worth: float = 1.0


def code_row(grid, cell, sample):
    code = grid.stream("code", sample).string("123456789", 6)
    options = {"worth": grid.settings.worth}
    needle = f"The code is {code}."
    return grid.hide(cell, sample, needle, "Code?", [code], metric=COUNTED, options=options)


COUNTED = Metric("counted", counted)
SUITE = Suite("code", CodeSettings, code_row)


def echo(messages):
    return messages[-1]["content"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(METRICS, "_loaded", dict(METRICS._loaded))
    longneedle.build(SUITE, "code_300", out=tmp_path / "data", samples=2, depths="0,50,100")
    CALLS.clear()
    return tmp_path / "data"


def run(data, out, **options):
    return longneedle.run(data, model=longneedle.models.Function(echo, "m"), out=out, **options)


def test_a_metric_runs_once_a_row(data, tmp_path):
    out = tmp_path / "run"
    run(data, out, limit=2)
    assert len(CALLS) == 2
    run(data, out)
    before = snapshot(out)
    run(data, out).to_pandas()
    assert longneedle.score(data, "*", out)["score"] == 1
    longneedle.report(out, tmp_path / "report.html", tables=tmp_path / "tables")
    assert len(CALLS) == 6 and snapshot(out) == before
    line = json.loads((out / "scores.jsonl").read_text().splitlines()[0])
    assert (line["metric"], line["options"], line["score"]) == ("counted", '{"worth": 1.0}', 1)


def test_it_runs_once_more_after_its_options_change(data, tmp_path):
    out = tmp_path / "run"
    run(data, out)
    other = tmp_path / "other"
    longneedle.build(SUITE, "code_300", out=other, samples=2, depths="0,50,100", worth=0.5)
    CALLS.clear()
    assert longneedle.score(other, "*", out)["score"] == 0.5
    assert run(other, out).summary["score"] == 0.5
    longneedle.report(out, tmp_path / "report.html")
    assert len(CALLS) == 6


def test_it_runs_once_more_after_its_version_or_the_reply_changes(data, tmp_path):
    out = tmp_path / "run"
    run(data, out)
    replies = [json.loads(line) for line in (out / "replies.jsonl").read_text().splitlines()]
    replies[0]["prediction"] = "another reply"
    write_jsonl(out / "replies.jsonl", replies)
    assert longneedle.score(data, "*", out)["score"] == 5 / 6 and len(CALLS) == 7
    METRICS.get(replace(COUNTED, version="2"))
    for _ in range(2):
        longneedle.score(data, "*", out)
    assert len(CALLS) == 13


def test_an_edit_of_a_metrics_code_is_a_new_version(tmp_path, monkeypatch):
    file = tmp_path / "own_metric.py"
    file.write_text("def own(reply, references):\n    return 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    from own_metric import own

    before = Metric("own", own).stored_version
    assert Metric("own", own).stored_version == before
    file.write_text("def own(reply, references):\n    return 0\n")
    assert Metric("own", own).stored_version != before


def test_half_a_line_of_scores_costs_one_call(data, tmp_path):
    out = tmp_path / "run"
    run(data, out)
    (out / "scores.jsonl").write_bytes((out / "scores.jsonl").read_bytes()[:-20])
    for _ in range(2):
        assert longneedle.score(data, "*", out)["score"] == 1
    assert len(CALLS) == 7


def test_a_probe_keeps_its_scores(data, tmp_path):
    options = {"threshold": 50, "min_length": 300, "max_length": 300, "out": tmp_path / "probe"}
    model = longneedle.models.Function(echo, "m")
    rows = longneedle.probe(model, SUITE, **options).summary["rows"]
    before = snapshot(tmp_path / "probe")
    longneedle.probe(model, SUITE, **options)
    assert len(CALLS) == rows and snapshot(tmp_path / "probe") == before


def without_lock(folder):
    return {name: data for name, data in snapshot(folder).items() if ".longneedle" not in name}


@pytest.mark.parametrize("commit", ["b879a91", "fa125c1", "05ec85d"])
def test_an_older_folder_is_upgraded_only_by_a_run_that_asks(commit, cli, model, tmp_path):
    dataset = RELEASED / commit / "dataset"
    out = shutil.copytree(RELEASED / commit / "run", tmp_path / "run")
    old = longneedle.score(dataset, "*", out)
    finished = next(name for name, own in old["configs"].items() if own["answered"] == own["rows"])
    model.respond = lambda request: completion("x")
    options = ["--model", "m", "--api-url", model.url, "--limit", 4, "--out", out]
    assert cli("run", dataset, finished, *options).code == 0
    assert model.requests == [] and without_lock(out) == snapshot(RELEASED / commit / "run")

    assert cli("run", dataset, "*", *options).code == 0
    assert json.loads((out / "run.json").read_text())["format_version"] == 4
    lines = (out / "scores.jsonl").read_text().splitlines()
    assert len({json.loads(line)["id"] for line in lines}) == old["rows"]
    assert longneedle.score(dataset, "*", out)["configs"][finished] == old["configs"][finished]


def test_an_older_folders_doubtful_replies_are_asked_again(cli, model, tmp_path):
    dataset = RELEASED / "05ec85d" / "dataset"
    out = shutil.copytree(RELEASED / "05ec85d" / "run", tmp_path / "run")
    replies = [json.loads(line) for line in (out / "replies.jsonl").read_text().splitlines()]
    own = [reply for reply in replies if reply["id"].startswith("atc_4/")]
    for reply in own:
        reply |= {"status": "ok", "prediction": "x"}
    own[0] |= {"prediction": ""}
    own[1] |= {"prediction": "", "reasoning": "x"}
    own[2] |= {"status": "cut_off", "completion_tokens": 9}
    write_jsonl(out / "replies.jsonl", replies)
    assert longneedle.score(dataset, "atc_4", out)["answered"] == len(own) - 3
    options = ["--model", "m", "--api-url", model.url, "--limit", 4, "--out", out]
    assert cli("run", dataset, "atc_4", *options).code == 0
    assert len(model.requests) == 3
