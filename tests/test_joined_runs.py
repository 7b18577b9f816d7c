"""Run folders of one model over different rows."""

import json

import pytest

import longneedle
from longneedle.models import Function
from longneedle.results.gathering import gather_results

CONFIGS = ["niah_single_2_1k", "niah_single_2_2k"]


def first_half(messages):
    text = messages[-1]["content"]
    return text[: len(text) // 2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    longneedle.build("ruler", CONFIGS, out=folder / "data", samples=6)

    def run(name, configs, model="m", **options):
        model = Function(first_half, model)
        longneedle.run(folder / "data", configs, model=model, out=folder / name, **options)

    run("whole", "*")
    run("short", "*", window=1024)  # It holds the longer rows too, as not sent.
    run("long", CONFIGS[1])
    run("other", CONFIGS[1], model="other")
    return folder


def test_they_score_as_one_run_does(cli, folder):
    whole = longneedle.score(folder / "data", "*", folder / "whole")
    assert 0 < whole["score"] < 1
    assert longneedle.score(folder / "data", "*", [folder / "long", folder / "short"]) == whole
    printed = cli("score", folder / "data", *CONFIGS, folder / "short", folder / "long", "--json")
    assert json.loads(printed.out) == whole


def test_a_report_joins_only_one_models_different_rows(folder):
    def rows_by_model(given):
        models = gather_results(given, None).models
        return {name: sum(row.answered for row in run.rows) for name, run in models.items()}

    paths = [folder / name for name in ("short", "other", "long", "whole")]
    assert rows_by_model(paths) == {"m": 12, "other": 6, "m (whole)": 12}
    assert rows_by_model({"a": folder / "short", "b": folder / "long"}) == {"a": 6, "b": 6}


@pytest.mark.parametrize(
    ("second", "said"),
    [("other", "model='m', not 'other'"), ("whole", "both answer"), ("data", "not a run folder")],
)
def test_score_refuses_what_is_not_one_run(cli, folder, second, said):
    done = cli("score", folder / "data", "*", folder / "short", folder / second)
    assert done.code == 2 and said in done.err
