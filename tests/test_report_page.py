"""What a reader does with the report, in a real browser."""

import base64
import random
import shutil

import pytest
from helpers import Refusing, knowing, read_csv, stored_rows
from PIL import Image

import longneedle

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def opened(browser):
    tab = browser.new_page(viewport={"width": 1280, "height": 720}, color_scheme="dark")
    errors = []
    for kind in ("console", "pageerror"):
        tab.on(kind, lambda event: errors.append(event))

    def open_page(path):
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert errors == []


def nearly(row):
    if row.suite == "mrcr":
        return row.answers[0][:100] + "#" + row.answers[0][101:]
    if row.suite == "graphwalks":
        return f"Final Answer: [{', '.join([*row.answers[1:], 'stray'])}]"
    return "no idea"


@pytest.fixture(scope="module")
def report(tmp_path_factory, conversations):
    folder = tmp_path_factory.mktemp("report")
    data = folder / "data"
    longneedle.build("ruler", ["niah_single_1_1k", "niah_single_1_8k"], out=data, samples=30)
    longneedle.build("niah", "passkey_8k", out=data, samples=1)
    longneedle.build("mrcr", "2needle_8k", out=data, samples=1)
    longneedle.build("graphwalks", "bfs_1k", out=data, samples=1, answer_size=3)
    longneedle.build("graphwalks", "parents_1k", out=data, samples=1, answer_size=0)
    longneedle.build("locomo", "temporal", out=data, sources={"conversations": conversations})
    chances = {"good": lambda row: 1, "poor": lambda row: row.suite == "ruler" and row.sample < 27}
    for name, chance in chances.items():
        longneedle.run(data, model=knowing(data, chance, name, nearly), out=folder / name)
    shutil.move(data, folder / "moved")
    return longneedle.report([folder / "poor", folder / "good"], folder / "report.html")


def article(tab, task):
    tab.select_option("[name=task]", task)
    return tab.inner_text("article")


def saved(tab, table, label):
    with tab.expect_download() as download:
        tab.locator(f'table[data-name="{table}"] ~ button:text-is("{label}")').click()
    return download.value.path()


def test_the_verdict_is_one_table_on_the_first_screen(opened, report):
    tab = opened(report)
    [table] = tab.locator("#verdict table").all()
    box = tab.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] < 720
    assert table.locator("tr > th:first-child").all_inner_texts() == ["model", "good", "poor"]
    assert len(table.locator("tr:first-child a").all()) == 5
    text = tab.locator("#verdict").text_content()
    assert text.count("85.6") == text.count("the wording is built-in") == 1
    assert text.count("are not comparable with published ones") == 1


def test_a_click_opens_that_models_failures_first_and_back_returns(opened, report):
    tab = opened(report)
    cell = tab.locator('[data-name="ruler task by length poor"] [data-label="8k"]')
    cell.scroll_into_view_if_needed()
    at_the_map = tab.evaluate("scrollY")
    cell.click()
    assert tab.inner_text("#count") == "30 rows match." and tab.evaluate("scrollY") > at_the_map
    ids = tab.locator("article h3").all_inner_texts()
    assert [row_id.rpartition("/")[2] for row_id in ids[:4]] == ["27", "28", "29", "0"]
    tab.go_back()
    tab.wait_for_function(f"() => Math.abs(scrollY - {at_the_map}) < 2")
    assert tab.url == report.as_uri()


def test_a_length_is_listed_once_and_finds_the_rows_of_every_suite(opened, report):
    tab = opened(report)
    assert tab.locator("[name=length] option:text-is('8k')").count() == 1
    tab.select_option("[name=length]", label="8k")
    assert tab.inner_text("#count") == f"{30 + 11 + 1} rows match."


def test_failed_rows_explain_themselves(opened, report):
    tab = opened(report)
    [graph] = stored_rows(report.parent / "moved", "bfs_1k")
    assert f"missed: {graph['answers'][0]}; extra: stray" in article(tab, "bfs")
    assert "set_f1" in article(tab, "bfs")
    assert "the right answer is an empty list" in article(tab, "parents")
    assert "date\n1 May\ngold" in article(tab, "temporal")
    assert "first differs at character 101" in article(tab, "mrcr")
    assert "it has “#" in article(tab, "mrcr")
    assert 99 < float(tab.inner_text("article b.wrong").split()[0]) < 100
    assert tab.inner_text('[data-name="mrcr task by length poor"] td').split()[0] == "99"


def test_a_saved_csv_holds_numbers(opened, report):
    tab = opened(report)
    [_, poor] = read_csv(saved(tab, "verdict", "Save CSV"))
    assert (poor["RULER"], poor["RULER rows"], poor["RULER difference"]) == ("90", "30", "-10")
    for name in ("ruler by length", "ruler figures", "ruler task by length poor", "usage"):
        for line in read_csv(saved(tab, name, "Save CSV")):
            _, *cells = line.values()
            assert [float(cell) for cell in cells]


def test_a_saved_heat_map_has_a_title_a_scale_and_a_white_ground(opened, report):
    tab = opened(report)
    tab.evaluate(
        """() => {
            const pens = CanvasRenderingContext2D.prototype;
            const fillText = pens.fillText;
            window.written = [];
            pens.fillText = function (...args) {
                written.push(args[0]);
                fillText.apply(this, args);
            };
        }"""
    )
    picture = Image.open(saved(tab, "ruler task by length good", "Save PNG")).convert("RGB")
    assert {"RULER, task by length", "good", "score (%)"} <= set(tab.evaluate("written"))
    assert picture.getpixel((0, 0)) == (255, 255, 255)
    # Every cell of this map is at 100, so dark blue can come only from the scale.
    assert any(r < 10 and 70 < b < 90 for _, (r, _, b) in picture.getcolors(1 << 24))


def test_a_wrong_drawn_row_shows_its_page_with_the_needle_outlined(opened, tmp_path):
    data = tmp_path / "data"
    longneedle.build("vtcbench", "retrieval_4k", out=data, samples=1, depths=100)
    row = stored_rows(data, "retrieval_4k")[0]
    model = knowing(data, lambda own: own.id != row["id"], wrong=lambda own: own.answers[0][1:])
    longneedle.run(data, model=model, out=tmp_path / "run")
    shutil.rmtree(data)
    tab = opened(longneedle.report(tmp_path / "run", tmp_path / "report.html"))
    tab.select_option("[name=flag]", "misread")
    [needle] = row["needles"]
    assert needle["page"] > 0
    source = tab.get_attribute("article img", "src")
    assert base64.b64decode(source.partition(",")[2]) == row["images"][needle["page"]]["bytes"]
    outline = tab.locator("article .box").first.bounding_box()
    image = tab.locator("article img").bounding_box()
    scale = 896 / image["width"]
    place = [scale * (outline[axis] - image[axis]) for axis in "xy"]
    assert place == pytest.approx([needle["boxes"][0]["left"], needle["boxes"][0]["top"]], abs=1.5)


def plot_text(tab, title):
    source = tab.get_attribute(f'img[alt="{title}"]', "src")
    return base64.b64decode(source.partition(",")[2]).decode()


def test_a_refused_length_is_not_dropped_from_the_curve_by_depth(opened, tmp_path):
    data = tmp_path / "data"
    config = "multi_retrieval_en_8k"
    longneedle.build("needlebench_v2", config, out=data, samples=2, lengths=[2000, 8000])
    model = Refusing(knowing(data, lambda row: 1), longest=15_000)
    results = longneedle.run(data, model=model)
    assert results.summary["statuses"] == {"ok": 2, "too_long": 2}
    curve = results.summary["suites"]["needlebench_v2"]["curves"][-1]
    assert [point["score"] for point in curve["points"]] == [None] * 11
    tab = opened(longneedle.report(results, tmp_path / "report.html"))
    assert "score (%)" in plot_text(tab, curve["title"])


def fading(messages):
    text = messages[0]["content"]
    is_right = random.Random(text).random() < (1 if len(text) < 3_000 else 0.9)
    return text if is_right else "no idea"


def test_a_probes_report_leads_with_what_it_found(opened, tmp_path):
    options = {"tasks": "niah_single_1", "min_length": 512, "max_length": "4k", "budget": "80k"}
    results = longneedle.probe(fading, out=tmp_path / "run", **options)
    found = results.summary["probe"]
    assert found["stopped"] == "budget" and found["low"] == 512 < found["effective_length"]
    tab = opened(longneedle.report(tmp_path / "run", tmp_path / "report.html"))
    text = " ".join(tab.inner_text("#verdict").split())
    assert "effective length: 512 or more (the budget ran out)" in text
    assert "passes above 85.6, to within 2 points with 95% confidence" in text
    for length in found["lengths"]:
        assert "{label} {outcome} {rows:,} {prompt_tokens:,}".format(**length) in text
    assert "passes up to 512" in plot_text(tab, "score by length")


def test_the_report_of_a_comparison_gives_its_answer(opened, tmp_path):
    def broken(messages):
        return "no idea"

    options = {"tasks": "niah_single_1", "length": 512, "against": broken}
    longneedle.probe(fading, out=tmp_path / "run", **options)
    tab = opened(longneedle.report(tmp_path / "run", tmp_path / "report.html"))
    assert tab.inner_text("#verdict").count("broken is worse than fading at 512") == 1
    assert "with 95% confidence" in tab.inner_text("#verdict")
    assert tab.locator("article").first.locator("b.right, b.wrong").count() == 2
