"""A sweep makes paired configs, and rows of different settings are never averaged together."""

import json
import re
import shlex
from pathlib import Path

import datasets
import pytest
from helpers import knowing, read_csv, stored_rows
from model_server import completion

import longneedle
from longneedle import LongneedleError

SMALL = ["--samples", 1, "--set", "depths=50"]


def by_hops(row):
    return 1 if len(row.answers) == 2 else 0


@pytest.fixture(scope="module")
def hops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hops")
    longneedle.build("ruler", "vt_1k", out=folder, samples=20, sweep={"num_hops": [1, 8]})
    return folder


@pytest.fixture(scope="module")
def fonts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fonts")
    sweep = {"font_size": [10, 14.5], "images": [False, True]}
    longneedle.build("vtcbench", "retrieval_1k", out=folder, samples=1, depths=50, sweep=sweep)
    return folder


def test_the_configs_differ_in_the_swept_setting_alone(fonts, tmp_path):
    text, small, large = (
        stored_rows(fonts, f"retrieval_1k--{ending}")
        for ending in ("text", "font_size-10", "font_size-14p5")
    )
    assert len(list(fonts.glob("retrieval*"))) == 3 and "images" not in text[0]
    for rows in (small, large):
        assert [row["messages"] for row in rows] == [row["messages"] for row in text]
    assert {**small[0]["style"], "font_size": 14.5} == large[0]["style"] != small[0]["style"]
    assert longneedle.verify(fonts)["ok"]
    assert len(longneedle.rebuild(fonts, out=tmp_path)) == 3


@pytest.mark.parametrize(
    ("suite", "config", "sweeps", "names"),
    [
        ("ruler", "vt_1k", ["length=1k,2k"], ["vt_1k", "vt_2k"]),
        ("needlebench_v2", "atc_2", ["language=en,zh"], ["atc_2", "atc_zh_2"]),
        ("ruler", "vt_1k", ["images=false,true"], ["vt_1k--text", "vt_1k--pages"]),
        ("ruler", "vt_1k", ["num_hops=1,1", "num_hops=2"], [f"vt_1k--num_hops-{n}" for n in "12"]),
        (
            "ruler",
            "vt_1k",
            ["num_hops=1,2", "num_chains=2,3"],
            [f"vt_1k--num_chains-{c}--num_hops-{h}" for h in "12" for c in "23"],
        ),
        (
            "niah",
            "passkey_1k",
            ["depths=[0,50],[100]"],
            ["passkey_1k--depths-0_50", "passkey_1k--depths-100"],
        ),
    ],
)
def test_the_names_of_a_sweep(cli, suite, config, sweeps, names):
    flags = [word for sweep in sweeps for word in ("--sweep", sweep)]
    done = cli("build", suite, config, "--samples", 1, "--dry-run", *flags)
    assert [line.partition(":")[0] for line in done.out.splitlines()] == [*names, "in all"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "num_hops=1,8"], "use --sweep"),
        (["--sweep", "num_hop=1,8"], "Nearest: num_hops"),
        (["--sweep", "num_hops=1,,8"], "none left empty"),
        (["--sweep", "num_hops=1,many"], "num_hops=many is not valid"),
        (["--sweep", "num_hops=1,8", "--set", "num_hops=2"], "both set and swept"),
        (["--sweep", "font_size=10,14"], "Add --images"),
        (["--sweep", "images=maybe"], "true and false"),
    ],
)
def test_a_wrong_sweep_builds_nothing(cli, tmp_path, flags, cause):
    done = cli("build", "ruler", "vt_1k", *flags, "--out", tmp_path / "out")
    assert done.code == 2 and cause in done.err and not (tmp_path / "out").exists()


def test_a_sweep_in_python_takes_lists(tmp_path):
    for sweep in ({"num_hops": 3}, {"num_hops": []}, ["num_hops"]):
        with pytest.raises(LongneedleError, match="sweep"):
            longneedle.build("ruler", "vt_1k", out=tmp_path, sweep=sweep)


def test_a_dry_run_gives_the_rows_and_size_and_writes_nothing(cli, tmp_path):
    command = ["build", "vtcbench", "retrieval_1k", *SMALL, "--out", tmp_path / "out"]
    done = cli(*command, "--dry-run")
    megabytes = float(re.match(r"retrieval_1k: 12 drawn rows, about (\S+) MB", done.out)[1])
    assert not (tmp_path / "out").exists()
    cli(*command)
    [shard] = (tmp_path / "out/retrieval_1k").iterdir()
    assert megabytes == pytest.approx(shard.stat().st_size / 1e6, rel=0.1)
    assert "--out" in cli("build", "ruler", "vt_1k").err


def assert_hops_are_apart(results):
    suite = results.summary["suites"]["ruler"]
    scores = {each["label"]: each["headline"]["score"] for each in suite["variants"]}
    assert scores == {"num_hops=1": 1, "num_hops=8": 0}
    assert suite["headline"]["label"].endswith("num_hops=1") and suite["headline"]["score"] == 1
    curves = {curve["title"]: curve["points"] for curve in suite["curves"]}
    assert [point["rows"] for point in curves["score by length"]] == [20]
    assert [(point["x"], point["score"]) for point in curves["score by num hops"]] == [
        (1, 1),
        (8, 0),
    ]
    gap = suite["variants"][1]["difference"]
    assert (gap["against"], gap["difference"], gap["rows"]) == ("num_hops=1", -1, 20)
    assert results.to_pandas().groupby("num_hops").score.mean().to_dict() == {1: 1, 8: 0}


def test_hops_are_an_axis(hops):
    assert_hops_are_apart(longneedle.run(hops, model=knowing(hops, by_hops)))
    assert "lengths), num_hops=1** is the headline" in (hops / "README.md").read_text("utf-8")


def test_they_are_one_in_rows_that_lost_their_manifest(hops):
    parts = [datasets.load_dataset(str(hops), f"vt_1k--num_hops-{n}", split="test") for n in "18"]
    rows = datasets.concatenate_datasets(parts)
    assert_hops_are_apart(longneedle.run(rows, model=knowing(hops, by_hops)))


def test_they_are_one_in_configs_that_the_user_named(tmp_path):
    for name, count in (("few", 1), ("many", 8)):
        longneedle.build("ruler", "vt_1k", out=tmp_path, samples=20, name=name, num_hops=count)
    assert_hops_are_apart(longneedle.run(tmp_path, model=knowing(tmp_path, by_hops)))


def test_a_task_that_lacks_the_setting_is_in_every_variant(tmp_path):
    longneedle.build("ruler", "vt_1k", out=tmp_path, samples=4, sweep={"num_hops": [1, 4]})
    longneedle.build("ruler", "niah_single_1_1k", out=tmp_path, samples=4, num_needle_v=2)
    suite = longneedle.run(tmp_path, model=knowing(tmp_path, by_hops)).summary["suites"]["ruler"]
    assert [each["headline"]["score"] for each in suite["variants"]] == [1, 0.5]
    assert suite["headline"]["label"].endswith("num_hops=4"), "the default setting leads"


def test_runs_on_two_settings_are_paired(hops, tmp_path):
    runs = {
        name: longneedle.run(hops, f"*-{count}", model=knowing(hops, by_hops))
        for name, count in (("few", 1), ("many", 8))
    }
    page = longneedle.report(runs, tmp_path / "report.html").read_text("utf-8")
    assert "many is worse than few by 100.0 points" in page and "on 20 shared rows" in page
    assert "The rows differ in num_hops" in page


def test_rows_of_another_tokenizer_are_paired_and_those_of_another_seed_are_not(tmp_path):
    def page(**options):
        runs = {}
        for name, own in (("a", {}), ("b", options)):
            rows = longneedle.generate("ruler", "niah_single_2_1k", samples=3, **own)
            runs[name] = longneedle.run(rows, model=lambda messages: "x")
        return longneedle.report(runs, tmp_path / "report.html").read_text("utf-8")

    assert "The rows differ in tokenizer" in page(tokenizer="cl100k_base")
    assert "No row is shared" in page(seed=1, tokenizer="cl100k_base")


def test_a_text_only_run_has_its_own_signature_and_no_font(fonts, tmp_path):
    model = knowing(fonts, lambda row: 1)
    pages = longneedle.run(fonts, "*font*", model=knowing(fonts, lambda row: 0))
    text = longneedle.run(fonts, "*font*", model=model, text_only=True)
    assert text.summary["signature"] == pages.summary["signature"] + "|sent:text"
    assert "font size" not in json.dumps(text.summary["suites"]["vtcbench"]["curves"])
    longneedle.report({"pages": pages, "text": text}, tmp_path / "r.html", tables=tmp_path)
    lines = read_csv(tmp_path / "vtcbench-by-font-size.csv")
    cells = [[line[key] for key in ("model", "10", "14.5", "as text")] for line in lines]
    assert cells == [["pages", "0.0", "0.0", ""], ["text", "", "", "100.0"]]


def test_vtcbench_has_its_tables_by_subtask(conversations, tmp_path):
    options = {"out": tmp_path, "sweep": {"images": [False]}, "samples": 1}
    longneedle.build(
        "vtcbench", ["retrieval_1k", "retrieval_2k", "reasoning_1k"], depths=50, **options
    )
    longneedle.build(
        "vtcbench",
        "memory",
        sources={"conversations": conversations},
        **options | {"samples": None},
    )
    strong = ("single", "onehop", "temporal")
    model = knowing(tmp_path, lambda row: row.value("subtask") in strong)
    tables = longneedle.run(tmp_path, model=model).summary["suites"]["vtcbench"]["tables"]
    scores = {
        title: {name: {f["label"]: f["score"] for f in line} for name, line in lines.items()}
        for title, lines in tables.items()
    }
    retrieval = {"S": 1, "MK": 0, "MV": 0, "MQ": 0, "all": 0.25}
    assert scores["retrieval by subtask and length"] == {
        name: {"1k": score, "2k": score} for name, score in retrieval.items()
    }
    reasoning = scores["reasoning by subtask and length"]
    assert (reasoning["onehop"], reasoning["twohop"]) == ({"1k": 1}, {"1k": 0})
    assert scores["memory by category"] == {"": {"multi_hop": 0, "temporal": 1, "all": 0.5}}


def test_the_documented_sweep(cli, model, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/how-to/experiments.md").read_text(encoding="utf-8")
    command = re.search(r"^longneedle (eval .*) \\$", page, re.MULTILINE)[1]

    def read_text_alone(request):
        content = request["messages"][0]["content"]
        return completion(content if isinstance(content, str) else "unreadable")

    model.respond = read_text_alone
    done = cli(*shlex.split(command), "--model", "m", "--api-url", model.url, "--out", tmp_path)
    assert done.code == 0 and len(model.requests) == 4 * 12
    for size in (10, 14, 20):
        assert f"font_size={size} is worse than text by 100.0 points" in done.out
    assert re.search(r"score by font size\n +10 .*\n +14 .*\n +20 .*\n +as text +100.00%", done.out)
    assert done.out.count("upstream draws its pages in a browser") == 1
    assert 'alt="score by font size"' in (tmp_path / "report.html").read_text("utf-8")


def test_the_size_of_a_grid_is_estimated_from_its_long_rows_too(cli, tmp_path):
    grid = ["--set", "lengths=1k,2k,4k,1000k", "depths=0,25,50,75,100", "--samples", 4]
    command = ["build", "needlebench_v2", "multi_reasoning_en_1000k", *grid, "--out", tmp_path]
    estimate = float(re.search(r"about (\S+) MB", cli(*command, "--dry-run").out)[1])
    cli(*command)
    size = sum(shard.stat().st_size for shard in tmp_path.glob("*/*.parquet")) / 1e6
    assert size / 2 < estimate < size * 2


def test_text_and_pages_of_different_tasks_are_not_averaged(tmp_path):
    longneedle.build("ruler", "vt_1k", samples=1, out=tmp_path)
    longneedle.build("ruler", "fwe_1k", samples=1, images=True, out=tmp_path)
    results = longneedle.run(tmp_path, model=lambda messages: "x")
    assert [variant.label for variant in results.variants["ruler"]] == ["text", "pages"]
