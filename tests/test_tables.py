"""Baselines, the verdict and the tables: every view shows the same figures of the same pairs."""

import html
import json
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from helpers import HUNG_SECONDS, Refusing, knowing, read_csv, write_jsonl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import longneedle

ODD_NAMES = ["[a]_b & 50% #1", r"*\input{x} $y^2$ ~<i>|`--`", '=1+1\n"é"']


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    configs = [f"{task}_{length}" for task in ("niah_multivalue", "vt") for length in ("1k", "2k")]
    longneedle.build("ruler", configs, out=folder, samples=10)
    longneedle.build("graphwalks", "bfs_1k", out=folder, samples=6)
    return folder


def page_tables(path):
    """Each table's cells by their line's and their column's heading, as the text that is shown."""

    def texts(line):
        cells = re.findall(r"<t[hd]\b(?:[^>']|'[^']*')*>(.*?)</t[hd]>", line, re.DOTALL)
        return [" ".join(html.unescape(re.sub("<[^>]+>", " ", cell)).split()) for cell in cells]

    tables = {}
    page = path.read_text(encoding="utf-8")
    for name, body in re.findall(
        r'<table[^>]* data-name="(.*?)".*?>(.*?)</table>', page, re.DOTALL
    ):
        header, *lines = map(texts, body.split("</tr>")[:-1])
        columns = [heading.split()[0] if heading else "" for heading in header]
        tables[name] = {line[0]: dict(zip(columns, line, strict=True)) for line in lines}
    return tables


def text_table(path):
    """The same, of a Markdown or a LaTeX file."""
    text = path.read_text(encoding="utf-8").replace("$-$", "-")
    if path.suffix == ".md":
        lines = [line.strip("| ").split(" | ") for line in text.splitlines() if line[:1] == "|"]
    else:
        lines = [line[:-3].split(" & ") for line in text.splitlines() if line.endswith(r" \\")]
    return {line[0]: dict(zip(lines[0], line, strict=True)) for line in lines[1:]}


def numbers(text):
    return [float(number) for number in re.findall(r"(?<![\w=.])[+-]?\d+\.\d", text)]


def in_points(*shares):
    return pytest.approx([100 * float(share) for share in shares], abs=0.0501)


skills = st.tuples(st.floats(0, 1), st.floats(0, 1), st.sampled_from([10**6, 10**6, 6_000]))


@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(skills, min_size=3, max_size=3, unique=True), st.booleans())
def test_every_view_agrees_and_a_new_model_moves_no_other_pair(cli, rows, skills, has_baseline):
    folder = Path(tempfile.mkdtemp(dir=rows.parent))
    for name, (short, long, longest) in zip("abc", skills, strict=True):
        chance = {1024: short, 2048: long}
        model = knowing(rows, lambda row, chance=chance: chance[row.target_tokens], name)
        longneedle.run(rows, model=Refusing(model, longest), out=folder / name)
    baseline = ["--baseline", "a"] if has_baseline else []
    for form in ("csv", "markdown", "latex"):
        options = ["--tables", folder, "--table-format", form, "--out", folder / "report.html"]
        printed = cli("report", *(folder / name for name in "abc"), *baseline, *options).out
    page = page_tables(folder / "report.html")

    def views(stem, page_name):
        files = [text_table(folder / f"{stem}{suffix}") for suffix in (".md", ".tex")]
        wide = {line["model"]: line for line in read_csv(folder / f"{stem}.csv")}
        return page[page_name], files, wide

    def assert_shown(stem, page_name, model, column, figure):
        shown, files, wide = views(stem, page_name)
        score = [] if figure["score"] is None else [figure["score"]]
        wanted = [*score, figure["low"], figure["high"]]
        assert numbers(shown[model][column])[: len(wanted)] == in_points(*wanted)
        parts = [wide[model][f"{column}{part}"] for part in ("", " low", " high")]
        assert [float(part) for part in parts if part] == in_points(*wanted)
        for table in files:
            assert numbers(table[model][column])[:1] == in_points(*score)

    def in_words(score, decimals):
        return "no score" if score is None else f"{score:.{decimals}%}"

    long_scores = {
        (line["model"], line["suite"]): json.loads(line["score"] or "null")
        for line in read_csv(folder / "scores.csv")
        if line["table"] == "paper"
    }
    for model in "abc":
        suites = json.loads(cli("score", rows, "*", folder / model, "--json").out)["suites"]
        terminal = cli("score", rows, "*", folder / model).out
        for suite, title in (("ruler", "RULER"), ("graphwalks", "GraphWalks")):
            headline = suites[suite]["headline"]
            assert f"{title}, {headline['label']}: {in_words(headline['score'], 2)}" in terminal
            assert (
                f"{model} on {title}: {headline['label']} {in_words(headline['score'], 1)}"
                in printed
            )
            assert long_scores[model, suite] == headline["score"]
            assert_shown("verdict", "verdict", model, title, headline)
            for figure in suites[suite]["by_length"]:
                stem = f"{suite}-by-length"
                assert_shown(stem, f"{suite} by length", model, figure["label"], figure)
        points = suites["ruler"]["curves"][0]["points"]
        by_length = suites["ruler"]["by_length"]
        for key in ("score", "low", "high"):
            assert [p[key] for p in points] == pytest.approx([f[key] for f in by_length])

    gaps = [line for line in read_csv(folder / "differences.csv") if not line["config"]]
    for suite in ("ruler", "graphwalks"):
        own = [gap for gap in gaps if gap["suite"] == suite]
        shown, files, wide = views(f"{suite}-differences", f"{suite} differences")
        pairs = {(gap["model"], gap["baseline"]) for gap in own}
        assert len(pairs) == 2 and pairs == {(m, line["against"]) for m, line in shown.items()}
        assert not has_baseline or pairs == {("b", "a"), ("c", "a")}
        for gap in own:
            column = "headline" if gap["table"] == "paper" else gap["label"]
            wanted = in_points(gap["difference"], gap["low"], gap["high"])
            for table in (shown, *files):
                assert numbers(table[gap["model"]][column]) == wanted
            assert [float(wide[gap["model"]][f"{column} difference"])] == in_points(
                gap["difference"]
            )

    model, rival = gaps[0]["model"], gaps[0]["baseline"]
    pair = [folder / model, folder / rival]
    longneedle.report(pair, folder / "two.html", baseline=rival, tables=folder / "two")
    alone = read_csv(folder / "two/differences.csv")
    assert all(gap in alone for gap in gaps if (gap["model"], gap["baseline"]) == (model, rival))


def test_a_third_model_hides_no_clear_gap(cli, tmp_path):
    longneedle.build("ruler", "niah_single_1_1k", out=tmp_path / "rows", samples=60)
    for name, right in (("top", 58), ("middle", 53), ("low", 48)):
        model = knowing(tmp_path / "rows", lambda row, right=right: row.sample < right, name)
        longneedle.run(tmp_path / "rows", model=model, out=tmp_path / name)
    runs = [tmp_path / name for name in ("low", "middle", "top")]
    printed = cli("report", *runs, "--out", tmp_path / "r.html").out
    assert "low is worse than top by 16.7 points" in printed
    printed = cli("report", *runs, "--baseline", runs[0], "--out", tmp_path / "r.html").out
    assert "top is better than low by 16.7 points" in printed and "than top" not in printed
    refused = cli("report", *runs, "--baseline", "lo", "--out", tmp_path / "r.html")
    assert refused.code == 2 and "Nearest: low" in refused.err


def test_swept_models_meet_on_the_same_values(tmp_path):
    data = tmp_path / "rows"
    longneedle.build("ruler", "vt_1k", out=data, samples=5, sweep={"num_hops": [1, 8]})
    runs = {name: longneedle.run(data, model=knowing(data, lambda row: 0.5, name)) for name in "ab"}
    runs["c"] = longneedle.run(data, "*-8", model=knowing(data, lambda row: 0.5, "c"))
    longneedle.report(runs, tmp_path / "r.html", baseline="a", tables=tmp_path)
    pairs = {(gap["model"], gap["baseline"]) for gap in read_csv(tmp_path / "differences.csv")}
    assert pairs == {
        ("b, num_hops=1", "a, num_hops=1"),
        ("b, num_hops=8", "a, num_hops=8"),
        ("c", "a, num_hops=8"),
        ("a, num_hops=8", "a, num_hops=1"),
        ("b, num_hops=8", "b, num_hops=1"),
    }
    assert [line["model"] for line in read_csv(tmp_path / "ruler-by-num-hops.csv")] == ["a", "b"]


def test_nolima_is_ranked_by_its_long_rows(tmp_path):
    data = tmp_path / "rows"
    longneedle.build("nolima", ["main_250", "main_4k"], out=data, depths=50, haystacks=1)
    chances = {"sprinter": {250: 1, 4000: 0.05}, "stayer": {250: 0.75, 4000: 0.75}}
    runs = [
        longneedle.run(data, model=knowing(data, lambda row, c=own: c[row.target_tokens], name))
        for name, own in chances.items()
    ]
    page = longneedle.report(runs, tmp_path / "r.html")
    assert list(page_tables(page)["verdict"]) == ["stayer", "sprinter"]
    assert "sprinter is worse than stayer" in page.read_text(encoding="utf-8")


def compile_tables(folder):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on the PATH")
    inputs = "".join(rf"\input{{{path.stem}}}\clearpage" for path in folder.glob("*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs}"
    paper = rf"{preamble}\begin{{document}}{inputs}\end{{document}}"
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-jobname=paper", paper]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=HUNG_SECONDS)
    assert done.returncode == 0 and (folder / "paper.pdf").exists(), done.stdout[-2000:]


def test_the_documented_table_compiles(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    longneedle.build("ruler", ["niah_single_1_4k", "niah_single_1_16k"], out="rows", samples=20)
    for name, right in (("full", 20), ("snapkv", 19), ("h2o", 10), ("window", 2)):
        model = knowing("rows", lambda row, right=right: row.sample < right, name)
        longneedle.run("rows", model=model, out=f"runs/{name}")
    page = (Path(__file__).parents[1] / "docs/how-to/experiments.md").read_text(encoding="utf-8")
    assert cli(*shlex.split(re.search("^longneedle (report .*)", page, re.MULTILINE)[1])).code == 0
    table = text_table(tmp_path / "tables/ruler-by-length.tex")
    assert {name: line["16k"] for name, line in table.items()} == {
        "full": "100.0",
        "snapkv": "95.0 (-5.0)",
        "h2o": "50.0 (-50.0$^{*}$)",
        "window": "10.0 (-90.0$^{*}$)",
    }
    compile_tables(tmp_path / "tables")


def test_names_stay_text_in_every_format(rows, tmp_path):
    run = longneedle.run(rows, model=knowing(rows, lambda row: 0.5))
    for form in ("csv", "markdown", "latex"):
        options = {"baseline": ODD_NAMES[1], "tables": tmp_path, "table_format": form}
        longneedle.report(dict.fromkeys(ODD_NAMES, run), tmp_path / "r.html", **options)
    assert f"'{ODD_NAMES[2]}" in [line["model"] for line in read_csv(tmp_path / "verdict.csv")]
    markdown = (tmp_path / "verdict.md").read_text(encoding="utf-8")
    assert r"| \*\\input{x} \$y^2\$ \~\<i\>\|\`--\` |" in markdown and '| =1+1 "é" |' in markdown
    compile_tables(tmp_path)


def test_saved_plots_name_their_suite_and_have_a_scale_and_a_white_ground(rows, tmp_path):
    import matplotlib

    run = longneedle.run(rows, "vt_*", model=knowing(rows, lambda row: 0.5))
    with matplotlib.rc_context({"savefig.facecolor": "black", "svg.fonttype": "none"}):
        for form in ("png", "svg"):
            longneedle.report(run, tmp_path / "r.html", plots=tmp_path, plot_format=form)
    curve, heat_map = (path.read_text("utf-8") for path in sorted(tmp_path.glob("*.svg")))
    assert "RULER, score by length" in curve and "the bar to pass, 85.6" in curve
    assert "RULER, task by length" in heat_map and "score (%)" in heat_map
    for path in tmp_path.glob("*.png"):
        assert Image.open(path).getpixel((0, 0)) == (255, 255, 255, 255)


def test_fail_under_gates_on_every_headline(cli, rows, tmp_path):
    model = knowing(rows, lambda row: row.suite == "graphwalks" or row.sample < 7)
    longneedle.run(rows, model=model, out=tmp_path / "run")
    command = ["score", rows, "*", tmp_path / "run", "--json", "--fail-under"]
    assert cli(*command, 70).code == 0
    failed = cli(*command, 70.1)
    assert failed.code == 1 and "70.00 is under 70.1" in failed.err and json.loads(failed.out)
    assert cli(*command, 101).code == cli(*command, "nan").code == 2


def test_fail_under_is_not_passed_by_leaving_the_long_rows_out(cli, rows, tmp_path):
    results = longneedle.run(rows, "vt_1k", model=knowing(rows, lambda row: 1))
    short = results.to_pandas()[["id", "prediction"]].to_dict("records")
    done = cli("score", rows, "vt_*", write_jsonl(tmp_path / "a.jsonl", short), "--fail-under", 50)
    assert done.code == 1 and "no score at 2k" in done.err


@pytest.mark.parametrize(
    ("gold", "reply", "is_misread"),
    [
        ("9264406", "926406", True),
        ("9264406", "It is 9,264,466.", True),
        ("9264406", "答案是9264460", True),
        ("9264406", "9264406", False),
        ("9264406", "9,264,406", False),
        ("9264406", "9211106", False),
        ("9264406", "9264499", False),  # This is the other needle's value.
        ("quiet-harbour", "quiet-harbor", True),
        ("Yuki", "Yuri did.", True),
        ("Mary", "There are many.", False),
        ("42", "43", False),
    ],
)
def test_misread(gold, reply, is_misread):
    rows = longneedle.generate("ruler", "niah_multikey_1_1k", samples=1)
    needles = [needle | {"text": "One is 9264499."} for needle in rows[0]["needles"]]
    changed = rows.map(lambda row: {"answers": [gold], "needles": needles})
    results = longneedle.run(changed, model=lambda messages: reply)
    assert ("misread" in results.summary["flags"]) == is_misread
    assert ("The flag misread" in repr(results)) == is_misread
