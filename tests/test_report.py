import csv
import json
import random
import re
import shutil

import pytest
from helpers import stored_rows, write_jsonl
from model_server import asked_text, completion

import longneedle
from longneedle.reporting import browser

HOSTILE = '=1+1 </script><script>document.title="run"</script><img src="//localhost/x">'
ODD_NAME = "$\\bad$ <i>通义"


@pytest.fixture
def report(cli, model, dataset, tmp_path):
    """Two runs and a plain file of right answers."""
    for name in ("tail", ODD_NAME):
        out = tmp_path / ("first" if name == "tail" else "second")
        result = cli("run", dataset, "*", "--model", name, "--api-url", model.url, "--out", out)
        assert result.code == 0
        model.respond = lambda r: completion(
            HOSTILE + (text := asked_text(r))[: len(text) // 2][-3000:]
        )
    rows = stored_rows(dataset, "niah_multivalue_1k")
    right = [{"id": row["id"], "prediction": " ".join(row["answers"])} for row in rows]
    results = [
        tmp_path / "second",
        tmp_path / "first",
        write_jsonl(tmp_path / "oracle.jsonl", right),
    ]
    options = ["--dataset", dataset, "--configs", "niah_multivalue_1k"]
    options += ["--plots", tmp_path / "plots", "--tables", tmp_path / "tables"]
    assert cli("report", *results, *options, "--out", tmp_path / "report.html").code == 0
    return tmp_path / "report.html"


def test_the_report(report, cli, tmp_path):
    page = report.read_text(encoding="utf-8")
    assert page.count("<script") == 2 and "<i>" not in page
    assert all(re.match("data:|#", address) for address in re.findall('(?:src|href)="(.{5})', page))
    for title in ("ATC (en) by needle", "score by bin", "by font size", "by compression"):
        assert re.search(f'alt="[^"]*{re.escape(title)}', page)
    assert (
        "effective length" in page and "not comparable" in page and "Tokenizer: cl100k_base" in page
    )
    assert len(list((tmp_path / "plots").glob("*.png"))) == page.count("<img ") + page.count(
        'class="heat"'
    )

    def table(name):
        with (tmp_path / "tables" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    assert table("rows.csv")[0]["prediction"].startswith(f"'{HOSTILE}")
    gaps = [line for line in table("differences.csv") if line["model"] == "oracle"]
    assert {(gap["table"], gap["rows"]) for gap in gaps} == {
        ("paper by length", "6"),
        ("configs", "6"),
    }
    assert all(float(gap["low"]) < float(gap["difference"]) > 0 for gap in gaps)
    assert "add --dataset" in cli("report", tmp_path / "oracle.jsonl", "--out", report).err
    assert (
        "not a report" in cli("report", tmp_path / "first", "--out", tmp_path / "oracle.jsonl").err
    )


def reader(skill):
    """A model that finds the needle with a chance that falls with the length."""

    def read(messages):
        text = messages[0]["content"]
        return text if random.Random(f"{skill}{text}").random() < skill(len(text)) else "no idea"

    return read


def test_models_are_ranked_on_the_rows_that_they_share(tmp_path):
    rows = longneedle.generate("ruler", "niah_single_2_1k", samples=120)
    easy = set(rows["id"][:60])
    better = longneedle.run(rows, model=lambda chat, id: chat[0]["content"] if id in easy else "?")
    worse = longneedle.run(rows.select(range(60)), model=reader(lambda size: 0.8))
    assert worse.summary["score"] > better.summary["score"]
    page = longneedle.report({"worse": worse, "better": better}, tmp_path / "r.html")
    page = page.read_text("utf-8")
    verdict = page[page.index('id="verdict"') : page.index("</section>")]
    assert verdict.index("<th>better</th>") < verdict.index("<th>worse</th>")
    assert "worse is worse than better" in page and "on 60 shared rows" in page
    assert "were asked different rows" in verdict


def test_a_length_that_only_one_model_was_asked(tmp_path):
    configs = ["niah_single_2_1k", "niah_single_2_2k", "niah_single_2_16k"]
    rows = longneedle.generate("ruler", configs, samples=5)
    short = longneedle.run(rows, "*_[12]k", model=reader(lambda size: 1))
    whole = longneedle.run(rows, model=reader(lambda size: size < 10_000))
    page = longneedle.report({"short": short, "whole": whole}, tmp_path / "r.html")
    page = page.read_text("utf-8")
    assert page.index("<th>whole</th>") < page.index("<th>short</th>") and "16k (not run)" in page
    assert re.findall("<th>([0-9]+k)</th>", page)[:3] == ["1k", "2k", "16k"]


def test_a_page_that_leaves_rows_out_keeps_every_failing_cell(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(browser, "_MOST_ROWS", 20)
    results = longneedle.run(dataset, "single_en_4k", model=lambda m: m[0]["content"][1500:])
    page = longneedle.report(results, tmp_path / "r.html").read_text("utf-8")
    data = json.loads(re.search('id="data">(.*?)</script>', page)[1])
    failed = set(results.to_pandas().query("score < 1")["id"])
    assert len(failed) > 5 and failed <= {row["id"] for row in data["rows"]}
    assert len(data["rows"]) < data["total"] == 44


@pytest.mark.slow
def test_the_report_in_a_browser(request, dataset, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    report, events = request.getfixturevalue("report"), []

    def wrong_in(run):
        replies = {
            r["id"]: r["prediction"]
            for r in map(json.loads, (tmp_path / run / "replies.jsonl").open(encoding="utf-8"))
        }
        ids = [key for key in replies if key.startswith("single")]
        golds = {row["id"]: row["answers"][0] for row in stored_rows(dataset, "single_en_4k")}
        return {key for key in ids if golds[key] not in replies[key]}

    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for kind in ("console", "pageerror", "request"):
            tab.on(kind, lambda event: events.append(getattr(event, "url", event)))
        tab.goto(report.as_uri())
        tab.locator("details:has(summary:text-is('single (en)'))").evaluate(
            "node => node.open = true"
        )
        tab.locator('[data-task=single][data-depth="90"] [data-length="2000"]').first.click()
        assert tab.locator("article h3").all_inner_texts() == ["single_en_4k/len2000-depth90/0"]
        [row] = [r for r in stored_rows(dataset, "single_en_4k") if "len2000-depth90" in r["id"]]
        assert tab.inner_text("article mark") == row["needles"][0]["text"]
        assert HOSTILE in tab.inner_text("article") and tab.title() != "run"
        tab.click("button[type=reset]")
        for name, label in (("task", "single"), ("wrong", ODD_NAME), ("right", "tail")):
            tab.select_option(f"[name={name}]", label=label)
        regressions = wrong_in("second") - wrong_in("first")
        assert set(tab.locator("article h3").all_inner_texts()) == regressions != set()
        for label, start in (
            ("Save CSV", b"\xef\xbb\xbf"),
            ("Save PNG", b"\x89PNG"),
            ("Save SVG", b"<?xml"),
        ):
            with tab.expect_download() as saved:
                tab.locator(f"button:text-is('{label}')").first.click()
            assert saved.value.path().read_bytes().startswith(start)
        tab.set_viewport_size({"width": 390, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert events == [report.as_uri()]
