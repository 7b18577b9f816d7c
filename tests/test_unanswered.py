"""One rule for unanswered rows, in every view: losing a reply never helps."""

import json
import random

import pytest
from helpers import Refusing, knowing, read_csv, stored_rows, write_jsonl
from released.record import SMALL_PAGES, TALK

import longneedle
from longneedle.building.registry import SUITES
from longneedle.results.gate import shortfalls
from longneedle.results.rivals import best_first, entrants_of
from longneedle.results.score import score_as_results
from longneedle.scoring.metric import METRICS
from longneedle.store.reading import StoredDataset

SHORT, LONG = "niah_single_1_1k", "niah_single_1_2k"


@pytest.fixture(scope="module")
def ruler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ruler")
    longneedle.build("ruler", [SHORT, LONG], out=folder, samples=20)
    return folder


def replies_to(folder, config, right, wrong=0):
    """The config's other rows have no reply."""
    rows = stored_rows(folder, config)
    replies = {row["id"]: row["answers"][0] for row in rows[:right]}
    return replies | {row["id"]: "No idea." for row in rows[right : right + wrong]}


def saved(path, replies):
    return write_jsonl(path, [{"id": id, "prediction": text} for id, text in replies.items()])


def test_three_missing_rows_do_not_hide_a_length_that_fails(ruler, cli, tmp_path):
    gappy = replies_to(ruler, SHORT, 20) | replies_to(ruler, LONG, 0, wrong=17)
    whole = replies_to(ruler, SHORT, 15, wrong=5) | replies_to(ruler, LONG, 15, wrong=5)
    files = [saved(tmp_path / "gappy.jsonl", gappy), saved(tmp_path / "whole.jsonl", whole)]

    summary = json.loads(cli("score", ruler, "*", files[0], "--json").out)
    suite = summary["suites"]["ruler"]
    headline = suite["headline"]
    assert (headline["score"], headline["answered"], headline["rows"]) == (None, 37, 40)
    assert headline["low"] < 0.5 and headline["high"] > 23 / 40
    assert suite["figures"][0]["score"] is None and "measured_figures" not in suite
    assert [point["score"] for point in suite["by_length"]] == [1, None]
    assert suite["effective_length"] == "1k" and suite["curves"][0]["outcomes"]["2k"] == "fails"
    printed = cli("score", ruler, "*", files[0]).out
    assert ": no score [" in printed.splitlines()[0] and "17 of 20 rows answered; fails" in printed

    page = tmp_path / "report.html"
    for form in ("latex", "markdown", "csv"):
        options = ["--dataset", ruler, "--tables", tmp_path / form, "--table-format", form]
        verdict = cli("report", *files, "--out", page, *options).out
    assert verdict.startswith("whole on RULER") and "gappy has no overall score" in verdict
    assert "37 of 40 answered" in page.read_text(encoding="utf-8")
    assert r"gappy & -- [37/40] \\" in (tmp_path / "latex/verdict.tex").read_text()
    assert "| gappy | – [37/40] |" in (tmp_path / "markdown/verdict.md").read_text(encoding="utf-8")
    line = read_csv(tmp_path / "csv/verdict.csv")[1]
    assert (line["RULER"], line["RULER answered"], line["RULER rows"]) == ("", "37", "40")
    differences = read_csv(tmp_path / "csv/differences.csv")
    assert {line["label"] for line in differences} == {"1k", SHORT, "all rows"}


@pytest.mark.parametrize("was_asked", [True, False])
def test_a_model_without_the_longest_rows_is_not_the_best(ruler, cli, tmp_path, was_asked):
    perfect = Refusing(knowing(ruler, lambda row: 1, "short"), longest=5000)
    longneedle.run(ruler, "*" if was_asked else SHORT, model=perfect, out=tmp_path / "short")
    for name, chance in (("good", 0.9), ("poor", 0.4)):
        model = knowing(ruler, lambda row, chance=chance: chance, name)
        longneedle.run(ruler, model=model, out=tmp_path / name)
    runs = [tmp_path / name for name in ("short", "poor", "good")]
    printed = cli("report", *runs, "--out", tmp_path / "a.html", "--tables", tmp_path / "t").out
    assert [line.split()[0] for line in printed.splitlines()[:3]] == ["good", "poor", "short"]
    assert "poor is worse than good" in printed and "short and good are not compared" in printed
    lines = read_csv(tmp_path / "t/differences.csv")
    by_length = [line for line in lines if line["table"] == "paper by length"]
    pairs = [(line["model"], line["baseline"], line["label"]) for line in by_length]
    assert pairs == [("poor", "good", "1k"), ("poor", "good", "2k"), ("short", "good", "1k")]


def test_one_row_does_not_stand_for_a_length(tmp_path):
    longneedle.build("niah", ["passkey_1k", "passkey_8k"], out=tmp_path, samples=1)
    replies = replies_to(tmp_path, "passkey_1k", 11) | replies_to(tmp_path, "passkey_8k", 1)
    summary = longneedle.score(tmp_path, "*", replies)
    assert summary["score"] is summary["suites"]["niah"]["headline"]["score"] is None
    assert [config["score"] for config in summary["configs"].values()] == [1, None]


def test_a_report_does_not_drop_a_config_that_a_file_lacks(ruler, cli, tmp_path):
    file = saved(tmp_path / "m.jsonl", replies_to(ruler, SHORT, 20))
    arguments = ["report", file, "--dataset", ruler, "--out", tmp_path / "report.html"]
    assert "no score" in cli(*arguments).out
    assert "configs=" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "100.0%" in cli(*arguments, "--configs", "*_1k").out


@pytest.mark.parametrize(("bar", "code"), [(85, 1), (80, 0)])
def test_the_gate_counts_missing_rows_as_wrong(ruler, cli, tmp_path, bar, code):
    file = saved(tmp_path / "m.jsonl", replies_to(ruler, SHORT, 16, wrong=2))
    assert cli("score", ruler, SHORT, file, "--fail-under", bar).code == code


def test_a_run_that_measured_nothing_exits_1(ruler, cli, model, tmp_path):
    arguments = ["run", ruler, "*", "--model", "m", "--api-url", model.url, "--limit", 2]
    assert cli(*arguments, "--window", 100, "--out", tmp_path / "none").code == 1
    assert cli(*arguments, "--window", 1500, "--out", tmp_path / "half").code == 0


@pytest.mark.parametrize(
    ("suite", "right", "wrong", "label"),
    [
        ("babilong", ["qa1_1k", "qa2_1k", "qa3_1k"], "qa8_1k", "qa1 to qa5 at 1k (3 of 5 tasks)"),
        ("ruler", ["vt_4k"], "vt_1k", "1 of 6 lengths"),
        ("needlebench_v2", ["atc_4"], "atc_5", "1 of 9 needle counts"),
        ("mrcr_v2", ["8needle_8k"], "8needle_9k", "1 of 5 bins"),
    ],
)
def test_a_headline_has_only_what_its_name_says(tmp_path, suite, right, wrong, label):
    longneedle.build(suite, [*right, wrong], out=tmp_path, samples=2)
    model = knowing(tmp_path, lambda row: row.config != wrong)
    headline = longneedle.run(tmp_path, model=model).summary["suites"][suite]["headline"]
    assert headline["score"] == 1 and label in headline["label"]


def test_a_headline_of_other_tasks_names_them(tmp_path):
    longneedle.build("babilong", "qa8_1k", out=tmp_path, samples=2)
    summary = longneedle.run(tmp_path, model=lambda chat: "x").summary
    assert summary["suites"]["babilong"]["headline"]["label"].startswith("mean of qa8 at 1k")


@pytest.mark.parametrize("word", ["NA", "null", "NaN", "None", "N/A", "\\N"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_a_word_for_nothing_is_a_reply(ruler, tmp_path, word, suffix):
    import pandas

    replies = replies_to(ruler, SHORT, 18, wrong=2)
    texts = [text.replace("No idea.", word) for text in replies.values()]
    table = pandas.DataFrame({"id": list(replies), "prediction": texts})
    file = tmp_path / f"m.{suffix}"
    if suffix == "jsonl":
        table.to_json(file, orient="records", lines=True)
    else:
        (table.to_csv if suffix == "csv" else table.to_excel)(file, index=False)
    summary = longneedle.score(ruler, SHORT, file)
    assert (summary["score"], summary["answered"]) == (0.9, 20)


def test_a_column_of_scores_is_ignored_aloud(ruler, cli, tmp_path):
    lines = [f"{id},wrong,1" for id in replies_to(ruler, SHORT, 20)]
    (tmp_path / "m.csv").write_text("\n".join(["id,prediction,Score", *lines]))
    printed = cli("score", ruler, SHORT, tmp_path / "m.csv").out
    assert ": 0.00%" in printed and "`score` column is ignored" in printed


FEW_DEPTHS = {"depths": "0,50,100"}
BUILDS = {
    "babilong": (["qa1_0k", "qa1_1k", "qa2_1k", "qa8_1k"], {"samples": 12}),
    "graphwalks": (["bfs_1k", "bfs_2k", "parents_1k"], {"samples": 12}),
    "locomo": ("*", {"sources": TALK}),
    "mrcr": (["2needle_4k", "4needle_8k"], {"samples": 6}),
    "mrcr_v2": (["2needle_4k", "2needle_8k"], {"samples": 12}),
    "needlebench_v2": (["single_en_2k", "multi_retrieval_en_1k"], {"samples": 10, **FEW_DEPTHS}),
    "needlebench_v2 atc": (["atc_2", "atc_4", "atc_8"], {"samples": 4}),
    "niah": (["passkey_1k", "passkey_2k"], {"samples": 10, **FEW_DEPTHS}),
    "nolima": (["hard_250", "hard_500", "hard_1k", "hard_2k"], {"haystacks": 1, **FEW_DEPTHS}),
    "ruler": (["vt_1k", "vt_2k", "fwe_1k", "fwe_2k"], {"samples": 20}),
    "vtcbench": (["retrieval_100"], {"samples": 2, "depths": 100, **SMALL_PAGES}),
    "vtcbench_wild": (["default"], {"samples": 4, "lengths": 100, "sources": TALK, **SMALL_PAGES}),
}


def figures_in(value, path=""):
    """Every figure of a summary, by its place there."""
    if isinstance(value, dict):
        if "low" in value and "score" in value:
            yield path, value
        for key, inner in value.items():
            yield from figures_in(inner, f"{path}/{key}")
    elif isinstance(value, list):
        for inner in value:
            name = inner.get("label") or inner.get("title") if isinstance(inner, dict) else ""
            yield from figures_in(inner, f"{path}/{name}")


def merits(results, rivals):
    """All that a lost reply must not raise. What is absent or null ranks below any number."""
    [(name, suite)] = results.summary["suites"].items()
    found = dict(suite["counts"])
    for path, figure in figures_in(results.summary):
        path = path.replace("hard by length", "score by length")
        found |= {f"{path}: score": figure["score"], f"{path}: low": figure["low"]}
    lengths = suite["effective_length_range"] or {}
    found |= {"effective length": lengths.get("tokens"), "its low end": lengths.get("low")}
    for bar in (10, 50, 80, 95):
        found[f"passes {bar}"] = not list(shortfalls(results, bar))
    ranking = best_first(entrants_of(rivals | {"own": results}, name))
    found["rank"] = len(ranking) - [entrant.model for entrant in ranking].index("own")
    return {key: value for key, value in found.items() if value is not None}


def test_every_suite_is_tried():
    assert {name.split()[0] for name in BUILDS} == set(SUITES.names())


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILDS)
def test_losing_replies_never_helps(name, tmp_path):
    configs, options = BUILDS[name]
    longneedle.build(name.split()[0], configs, out=tmp_path, **options)
    dataset = StoredDataset(tmp_path)
    rows = [row for config in dataset.manifest.configs for row in dataset.brief_rows(config)]
    draw = random.Random(name)

    def some_replies():
        chances = {config: draw.choice([0.3, 0.85, 1, 1]) for config in dataset.manifest.configs}
        golds = {row.id: METRICS.get(row.metric).gold_reply(row.answers) for row in rows}
        return {
            row.id: golds[row.id] if draw.random() < chances[row.config] else "?" for row in rows
        }

    def scored(replies):
        return score_as_results(dataset, "*", replies, ())

    def some_of(replies):
        """Any rows, or what a cheat would lose: the wrong ones, a config's or the right ones."""
        config = draw.choice(rows).config
        pools = [
            list(replies),
            [id for id, text in replies.items() if text == "?"],
            [id for id, text in replies.items() if text != "?" and id.startswith(config)],
            [id for id in replies if id.startswith(config)],
        ]
        pool = draw.choice(pools)
        return draw.sample(pool, min(draw.choice([1, 1, 2, 5, len(pool)]), len(pool)))

    rivals = {"a": scored(some_replies()), "b": scored(some_replies())}
    fell = set()
    for _ in range(10):
        replies = some_replies()
        before = merits(scored(replies), rivals)
        for _ in range(4):
            replies |= dict.fromkeys(some_of(replies))
            after = merits(scored(replies), rivals)
            for key, value in after.items():
                assert value <= before.get(key, -1) + 1e-12, key
            fell |= {key for key in before if after.get(key, -1) < before[key]}
            before = after
    assert {"/suites/" + name.split()[0] + "/headline: low", "passes 10"} <= fell
