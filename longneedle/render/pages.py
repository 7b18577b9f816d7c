"""Draws a layout. Each glyph is rasterised once, and a page is its pixels scattered into place."""

import io
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from longneedle.render.faces import PHASES, glyph
from longneedle.render.layout import Layout

_GREY, _SHADE = "#808080", "#90ee90"


def _coverage(layout: Layout, page: int, positions: Any) -> Any:
    """How much ink each pixel of a page gets from the characters at `positions`."""
    text, style, height = layout.text, layout.style, layout.heights[page]
    first_line = page * layout.lines_a_page
    starts = np.array(layout.starts[first_line : first_line + layout.lines_a_page + 1])
    lines = starts.searchsorted(positions, "right") - 1
    xs, phases = np.divmod(
        np.rint(layout.left(positions, starts[lines]) * PHASES).astype(int), PHASES
    )
    ys = layout.baseline(lines).astype(int)
    shapes = text.kinds[positions] * PHASES + phases
    order = shapes.argsort(kind="stable")
    distinct, firsts = np.unique(shapes[order], return_index=True)
    xs, ys = xs[order], ys[order]
    width = style.page_width
    canvas = np.zeros(height * width, dtype=np.uint8)
    reach = 2 * int(style.font_size) + 2
    near_edge = (xs < reach) | (xs > width - reach) | (ys < reach) | (ys > height - reach)
    any_near_edge = np.logical_or.reduceat(near_edge, firsts).tolist() if len(xs) else []
    origins, bounds = (ys * width + xs)[:, None], [*firsts.tolist(), len(xs)]
    for number, shape in enumerate(distinct.tolist()):
        kind, phase = divmod(shape, PHASES)
        if not (font := text.fonts[kind]):
            continue
        ink = glyph(font, style.font_size, int(text.keys[kind]) // 2, phase)
        if not len(ink.coverage):
            continue
        group = slice(bounds[number], bounds[number + 1])
        at = origins[group]
        if any_near_edge[number]:  # An accent or a tail that would leave the page is nudged in.
            left, top, right, bottom = ink.extent
            x = np.minimum(np.maximum(xs[group], -left), width - 1 - right)
            at = (np.minimum(np.maximum(ys[group], -top), height - 1 - bottom) * width + x)[:, None]
        pixels = at + (ink.rows * width + ink.columns)
        canvas.put(pixels, np.maximum(canvas.take(pixels, mode="clip"), ink.coverage), mode="clip")
    return canvas.reshape(height, width)


@lru_cache(maxsize=8)
def _ramp(paper: str, ink: str) -> bytes:
    ends = (list(bytes.fromhex(colour[1:])) for colour in (paper, ink))
    return np.rint(np.linspace(next(ends), next(ends), 256)).astype(np.uint8).tobytes()


def draw(layout: Layout) -> Iterator[Any]:
    """Each page as an RGB image."""
    from PIL import Image

    text, style = layout.text, layout.style
    grey = np.zeros(len(text.is_space), dtype=bool)
    for start, stop in text.grey:
        grey[start:stop] = True
    shades = [box for span in text.shaded for box in layout.boxes(*span)]
    stops = [*layout.page_starts[1:], len(grey)]
    for page, (start, stop) in enumerate(zip(layout.page_starts, stops, strict=True)):
        inked = ~text.is_space[start:stop]
        if not (text.grey or text.shaded):  # One colour on one colour is a palette, not a blend.
            image = Image.fromarray(_coverage(layout, page, start + np.flatnonzero(inked)))
            image.putpalette(_ramp(style.background, style.text_color))
            yield image.convert("RGB")
            continue
        image = Image.new("RGB", (style.page_width, layout.heights[page]), style.background)
        for box in shades:
            if box.page == page:
                image.paste(_SHADE, box[1:])
        for colour, chosen in ((style.text_color, ~grey[start:stop]), (_GREY, grey[start:stop])):
            if len(positions := start + np.flatnonzero(inked & chosen)):
                image.paste(colour, mask=Image.fromarray(_coverage(layout, page, positions)))
        yield image


def encode(image: Any, layout: Layout) -> bytes:
    buffer = io.BytesIO()
    if layout.style.image_format == "jpeg":
        image.save(buffer, "JPEG", quality=layout.style.quality)
    else:
        image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
