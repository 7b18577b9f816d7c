from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longneedle
from longneedle import LongneedleError
from longneedle.authoring import Suite
from longneedle.render.faces import font_for, glyph
from longneedle.render.layout import Layout, Text
from longneedle.render.pages import draw
from longneedle.render.style import DrawingSettings, Style


def laid_out(text, **style):
    return Layout(Text(text, Style(**style)), Style(**style))


def ink(text, **style):
    return [
        255 - np.asarray(page.convert("L"), dtype=int) for page in draw(laid_out(text, **style))
    ]


@settings(max_examples=40)
@given(
    words=st.lists(
        st.sampled_from(
            ["Éjà", "gypsy", "<b>", "&amp;", "孫悟空，", "🥰", "x" * 500, " ", " ", "\n\n"]
        ),
        max_size=60,
    ),
    font=st.sampled_from(["dejavu", "helvetica", "times", "courier"]),
    size=st.integers(10, 30),
    margin=st.sampled_from([0, 9]),
    keep=st.booleans(),
)
def test_every_character_is_on_a_page_once_and_inside_it(words, font, size, margin, keep):
    text = "".join(words)
    style = {"font": font, "font_size": size, "margin": margin, "keep_line_breaks": keep}
    layout = laid_out(text, page_width=200, page_height=150, **style)
    assert "".join(text[a:b] for a, b in pairwise(layout.starts)) == text.lstrip()
    for start, stop in pairwise(layout.starts):
        assert layout.left(start + len(text[start:stop].rstrip()), start) <= 200 - margin
    # No ink is lost at an edge: the pages hold about as much as the glyphs do.
    drawn = sum(page.sum() for page in ink(text, page_width=200, page_height=150, **style))
    glyphs = [glyph(font_for(font, False, ord(c)), size, ord(c), 0) for c in "".join(text.split())]
    assert drawn == pytest.approx(sum(int(each.coverage.sum()) for each in glyphs), rel=0.06)


def test_markup_is_drawn_as_typed():
    def width(text):
        return laid_out(text, font="courier", font_size=20).boxes(0, len(text))[0].right

    assert width("<b>*#&amp;</b>") == width("a" * 14)
    assert not np.array_equal(ink("<b>x</b>")[0], ink("x")[0])


def test_fallback_fonts_draw_real_glyphs():
    shapes = {ink(character, font="times")[0].tobytes() for character in "孫悟😀🥰∀ "}
    assert len(shapes) == 6
    assert np.array_equal(ink("a\u200db\ufe0f")[0], ink("ab")[0])


@pytest.mark.parametrize(
    ("character", "name"), [("\U00013000", "13000"), ("م", "0645"), ("\x07", "0007")]
)
def test_a_character_that_cannot_be_drawn_is_named(character, name):
    with pytest.raises(LongneedleError, match=rf"U\+{name}"):
        laid_out(f"a {character}")


def test_boxes_hold_their_text_and_nothing_else():
    text = " ".join(["...."] * 40 + ["NEEDLE"] * 7 + ["...."] * 40)
    start, style = text.index("N"), {"page_width": 150, "page_height": 70, "line_height": 1.5}
    boxes = laid_out(text, **style).boxes(start, start + 7 * 7 - 1)
    assert len({box.page for box in boxes}) == 2
    pages = ink(text, **style)
    inside = sum(pages[b.page][b.top : b.bottom, b.left : b.right].sum() for b in boxes)
    assert inside == pytest.approx(7 * ink("NEEDLE")[0].sum(), rel=0.03)


@pytest.mark.parametrize(
    ("style", "cause"),
    [
        ({"page_height": 10}, "too small for one line"),
        ({"page_width": 8}, "too small for one line"),
        ({"margin": 500}, "too small for one line"),
        ({"font_size": 200}, "limit of 1,000 pages"),
    ],
)
def test_an_impossible_style_is_refused(style, cause):
    with pytest.raises(LongneedleError, match=cause):
        laid_out("Some words. " * 10_000, **style)


def test_visual_tokens_of_a_default_page():
    rules = ["qwen2.5-vl", "qwen3-vl", "internvl3.5", "gpt-5", 256]
    tokens = [DrawingSettings(visual_tokens=rule).page_tokens(896) for rule in rules]
    assert tokens == [1024, 784, 1280, 630, 256]


@pytest.mark.parametrize("settings", [{}, {"compression_ratio": 2}])
def test_far_too_many_pages_are_refused_before_the_long_row_is_made(monkeypatch, settings):
    lengths = []
    make_task = Suite.make_task

    def noting_the_length(suite, setup, settings):
        lengths.append(settings.length)
        return make_task(suite, setup, settings)

    monkeypatch.setattr(Suite, "make_task", noting_the_length)
    with pytest.raises(LongneedleError, match="limit of 1,000 pages"):
        longneedle.generate("ruler", "niah_single_2_10m", images=True, samples=1, **settings)
    assert 0 < max(lengths) < 100_000


def test_far_too_many_pages_are_refused_before_the_row_is_measured(monkeypatch):
    monkeypatch.setattr("longneedle.render.drawn_rows._measured", None)
    with pytest.raises(LongneedleError, match="limit of 1,000 pages"):
        longneedle.generate("ruler", "niah_single_2_256k", images=True, font_size=60, samples=1)
