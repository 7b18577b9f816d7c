"""Drawing and encoding a 32k-token row on one core, against Pillow and a warm Chromium."""

import html
import io
import os
import shutil
from itertools import pairwise
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright

import longneedle
from benchmarks.timing import seconds
from longneedle.core.rows import Row
from longneedle.render import faces
from longneedle.render.layout import Layout, Text
from longneedle.render.pages import draw, encode
from longneedle.render.style import Style

_STYLE = Style()


def _ours(text: str) -> int:
    layout = Layout(Text(text, _STYLE), _STYLE)
    return len([encode(page, layout) for page in draw(layout)])


def _pillow(text: str) -> None:
    """Pillow's own text drawing, a line at a time, on our line breaks."""
    layout = Layout(Text(text, _STYLE), _STYLE)
    font = ImageFont.truetype(str(Path(faces.__file__).parent / "fonts/DejaVuSans.ttf"), 12)
    lines = [" ".join(text[a:b].split()) for a, b in pairwise(layout.starts)]
    for first in range(0, len(lines), layout.lines_a_page):
        page = Image.new("RGB", (896, 896), "white")
        for number, line in enumerate(lines[first : first + layout.lines_a_page]):
            ImageDraw.Draw(page).text((0, 14.4 * number), line, "black", font)
        page.save(io.BytesIO(), "JPEG", quality=85)


def _chromium(tab: Any, text: str) -> int:
    tab.set_content(f"<body style='margin:0;font:12px/1.2 DejaVu Sans'>{html.escape(text)}")
    tops = range(0, tab.evaluate("document.body.scrollHeight"), 896)
    for top in tops:
        tab.evaluate(f"scrollTo(0, {top})")
        tab.screenshot(type="jpeg", quality=85)
    return len(tops)


def run(data: Path) -> None:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("This needs `chromium` on the PATH.")
    sources = {"haystack": data / "essays"}
    row = longneedle.generate("ruler", "niah_single_2_32k", samples=1, sources=sources)[0]
    text, cores = Row.from_record(row).split_context()[1], os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # The browser inherits this.
    try:
        pages, ours = _ours(text), seconds(lambda: _ours(text), 5)
        print(f"{pages} pages of {len(text) // pages:,} characters, {1000 * ours / pages:.1f} ms")
        print(f"{seconds(lambda: _pillow(text), 1) / ours:.1f} × as fast as Pillow's text drawing")
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=chromium).new_page(
                viewport={"width": 896, "height": 896}
            )
            pages, theirs = _chromium(tab, text), seconds(lambda: _chromium(tab, text))
        print(f"{theirs / ours:.1f} × as fast as Chromium, which makes {pages} pages")
    finally:
        os.sched_setaffinity(0, cores)
