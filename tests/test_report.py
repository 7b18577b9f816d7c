import csv
import re
import shutil

import pytest
from helpers import stored_rows, write_jsonl
from model_server import completion

HOSTILE = '=1+1 <script>document.title="run"</script><img src="//localhost/x">'


@pytest.fixture
def report(cli, model, dataset, tmp_path):
    """Two runs and a plain file of right answers."""
    for name in ("tail", "$\\bad$ <i>"):
        out = tmp_path / ("first" if name == "tail" else "second")
        assert (
            cli("run", dataset, "*", "--model", name, "--api-url", model.url, "--out", out).code
            == 0
        )
        model.respond = lambda request: completion(HOSTILE)
    rows = stored_rows(dataset, "niah_multivalue_1k")
    right = [{"id": row["id"], "prediction": " ".join(row["answers"])} for row in rows]
    results = [
        tmp_path / "second",
        tmp_path / "first",
        write_jsonl(tmp_path / "oracle.jsonl", right),
    ]
    options = ["--dataset", dataset, "--plots", tmp_path / "plots", "--tables", tmp_path / "tables"]
    assert cli("report", *results, *options, "--out", tmp_path / "report.html").code == 0
    return tmp_path / "report.html"


def test_the_report(report, cli, tmp_path):
    page = report.read_text(encoding="utf-8")
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert all(address.startswith("data:") for address in re.findall('(?:src|href)="(.{5})', page))
    for title in (
        "ATC (en) by needle",
        "score by bin",
        "by font size",
        "by compression",
        "single (en): tail",
    ):
        assert re.search(f'alt="[^"]*{re.escape(title)}', page)
    assert "effective length" in page and "not comparable" in page and "generator:1" in page
    assert len(list((tmp_path / "plots").glob("*.png"))) == page.count("<img ")

    def table(name):
        with (tmp_path / "tables" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    assert table("rows.csv")[0]["prediction"] == f"'{HOSTILE}"
    [gap] = [line for line in table("differences.csv") if line["model"] == "oracle"]
    assert (gap["difference"], gap["rows"]) == ("1.0", "6") and 0 < float(gap["low"]) < 1
    assert "add --dataset" in cli("report", tmp_path / "oracle.jsonl", "--out", report).err
    assert (
        "not a report" in cli("report", tmp_path / "first", "--out", tmp_path / "oracle.jsonl").err
    )


def test_the_report_in_a_browser(request):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the benchmarks extra")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    report, events = request.getfixturevalue("report"), []
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for kind in ("console", "pageerror", "request"):
            tab.on(kind, lambda event: events.append(getattr(event, "url", event)))
        tab.goto(report.as_uri())
        tab.click("summary")
        assert HOSTILE in tab.inner_text("details") and tab.title() != "run"
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert events == [report.as_uri()]
