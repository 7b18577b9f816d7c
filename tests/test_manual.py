"""The README and the manual: their code gives what they show, and they build as a site."""

import contextlib
import re
import subprocess
import sys
from urllib.parse import unquote

import pytest
from doc_blocks import ROOT, Reader, blocks_of, is_as_shown
from helpers import SMOLLM, tokenizer_or_skip
from hub_server import WRITE_TOKEN

import longneedle
from longneedle import models, scoring
from longneedle.building.registry import SUITES

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
RUN_WHOLE = ["README.md", "docs/tutorial.md"]
# These make the environment that the tests run in, or start the tests.
SETS_UP = re.compile(r"pip install|bash tests/run")


def blocks_to_run(page):
    if page in RUN_WHOLE:
        return [block for block in blocks_of(page) if not SETS_UP.search(block.code)]
    return [block for block in blocks_of(page) if block.output and "--model" not in block.code]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", filter(blocks_to_run, PAGES))
def test_the_code_prints_what_the_page_shows(page, hub, tmp_path):
    folder = tmp_path / "reader"
    folder.mkdir()
    (folder / "tests").symlink_to(ROOT / "tests")
    environment = {}
    if "push_to_hub" in text_of(page):
        environment = {"HF_ENDPOINT": hub.url, "HF_TOKEN": WRITE_TOKEN, "HF_HUB_DISABLE_XET": "1"}
    with contextlib.closing(Reader(folder, environment)) as reader:
        for block in blocks_to_run(page):
            if SMOLLM in block.code:
                tokenizer_or_skip(SMOLLM)
            printed = reader.run(block)
            assert is_as_shown(printed, block.output), f"{block.code}\nprinted:\n{printed}"


def test_an_output_that_differs_is_noticed():
    assert is_as_shown("a: 10 rows\nb: 20 rows\n", "a: 10 rows\n...")
    assert not is_as_shown("a: 11 rows\nb: 20 rows\n", "a: 10 rows\n...")
    assert not is_as_shown("a line that the page lacks\n", None)


@pytest.mark.parametrize("page", PAGES)
def test_each_row_of_a_table_has_its_headers_cells(page):
    for table in re.findall(r"(?:^\|.*\n)+", text_of(page), re.MULTILINE):
        widths = {len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}
        assert len(widths) == 1, table


def test_every_suite_has_a_row_on_show():
    shown = re.findall(r"^longneedle show (\w+)", text_of("docs/benchmarks.md"), re.MULTILINE)
    assert {*shown, "vtcbench_wild"} == set(SUITES.names())


def test_the_code_names_only_pages_that_exist():
    sources = [path.read_text(encoding="utf-8") for path in ROOT.glob("longneedle/**/*.py")]
    named = set(re.findall(r"docs/[\w/-]+\.md", "".join(sources)))
    assert named and named <= set(PAGES)


@pytest.mark.slow
def test_the_site_builds_with_no_broken_link(tmp_path):
    site = tmp_path / "site"
    command = [sys.executable, "-m", "sphinx", "-W", "-q", "-c", "docs", ".", site]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pages = {path: path.read_text(encoding="utf-8") for path in site.rglob("*.html")}
    assert len(pages) > len(PAGES)
    for path, html in pages.items():
        for file, anchor in re.findall(r'<(?:a|img) [^>]*(?:href|src)="([^":#]*)#?([^":]*)"', html):
            target = (path.parent / unquote(file)).resolve() if file else path
            assert target.is_file(), (path, file)
            assert not anchor or f'id="{anchor}"' in pages[target], (path, file, anchor)
    api = pages[site / "docs/reference/api.html"]
    for module in (longneedle, models, scoring):
        for name in set(module.__all__) - {"__version__"}:
            assert f'id="{module.__name__}.{name}"' in api
