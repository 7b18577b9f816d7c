"""Breaks a text into lines and pages. It uses whole numbers only, so it is the same everywhere."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from longneedle.core.errors import LongneedleError
from longneedle.core.limits import MAX_PAGES
from longneedle.render.faces import UNITS_A_SIZE, font_for
from longneedle.render.style import (
    ASCENT,
    LARGEST_FONT,
    LINE_EXTENT,
    SMALLEST_FONT,
    DrawingSettings,
    Style,
)
from longneedle.text.sentences import SPACES

_SPACE_CODES = [ord(space) for space in SPACES + "\u0085\u2028\u2029"]
_NEVER_STARTS_A_LINE = [ord(mark) for mark in "，。．、；：！？）」』》”’…"]
_FIRST_UNSPACED, _LAST_UNSPACED = 0x2E80, 0xFFEF
_SIZE_STEP, _HEIGHT_STEP = 0.125, 8
Offsets = tuple[int, int]


class Text:
    """A text measured in one face, at no size yet. A run of white space is as wide as one space."""

    def __init__(
        self,
        text: str,
        style: Style,
        bold: Sequence[Offsets] = (),
        grey: Sequence[Offsets] = (),
        shaded: Sequence[Offsets] = (),
    ) -> None:
        self.grey, self.shaded = grey, shaded
        codes = np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32).astype(np.int64)
        self.is_space = np.isin(codes, _SPACE_CODES)
        # A key is a character and its weight; `kinds` has each character's index in `keys`.
        keys = np.where(self.is_space, ord(" "), codes) * 2
        for start, stop in bold:
            keys[start:stop] += 1
        self.keys = np.flatnonzero(np.bincount(keys, minlength=1))
        self.kinds = self.keys.searchsorted(keys)
        self.fonts = [font_for(style.font, bool(key % 2), key // 2) for key in self.keys.tolist()]
        widths = [
            font.advances[key // 2] if font else 0
            for font, key in zip(self.fonts, self.keys.tolist(), strict=True)
        ]
        self.widest = max(widths, default=0)
        advances = np.array(widths, dtype=np.int64)[self.kinds]
        advances[1:][self.is_space[1:] & self.is_space[:-1]] = 0
        self.offsets = np.concatenate(([0], advances.cumsum()))
        unspaced = (codes >= _FIRST_UNSPACED) & (codes <= _LAST_UNSPACED)
        may_start = ~self.is_space
        may_start[1:] &= self.is_space[:-1] | (unspaced[:-1] & unspaced[1:])
        if unspaced.any():
            may_start[1:] &= self.is_space[:-1] | ~np.isin(codes[1:], _NEVER_STARTS_A_LINE)
        self._starts = [*np.flatnonzero(may_start).tolist(), len(text)]
        # A line must start after each kept line break, and at each date of a conversation.
        forced = np.flatnonzero(codes == ord("\n")).tolist() if style.keep_line_breaks else []
        self._forced = sorted({len(text), *map(self._next_start, forced + [a for a, _ in grey])})

    def _next_start(self, position: int) -> int:
        return self._starts[bisect_left(self._starts, position)]

    def line_starts(self, width: int) -> list[int]:
        """Where each line starts, and where the last ends, for lines of `width` font units."""
        starts, size = [self._starts[0]], len(self.is_space)
        while (start := starts[-1]) < size:
            stop = int(self.offsets.searchsorted(self.offsets[start] + width, "right")) - 1
            if stop < size and self.is_space[stop]:
                stop = self._next_start(stop)
            elif (before := self._starts[bisect_right(self._starts, stop) - 1]) > start:
                stop = before  # Otherwise one word is wider than the line, and it breaks.
            starts.append(
                min(max(stop, start + 1), self._forced[bisect_right(self._forced, start)])
            )
        return starts


class Box(NamedTuple):
    page: int
    left: int
    top: int
    right: int
    bottom: int


def _line_width(style: Style) -> int:
    return int((style.page_width - 2 * style.margin) * UNITS_A_SIZE / style.font_size)


class Layout:
    def __init__(self, text: Text, style: Style, last_height: int | None = None) -> None:
        self.text, self.style = text, style
        self.lines_a_page = style.lines_in(style.page_height)
        if not self.lines_a_page or _line_width(style) < text.widest:
            raise LongneedleError(
                f"A page of {style.page_width} × {style.page_height} px with a margin of "
                f"{style.margin} is too small for one line at {style.font_size:g} px. "
                "Enlarge the page, or lower font_size or margin."
            )
        _check_pages(int(text.offsets[-1]) // (_line_width(style) * self.lines_a_page * 2))
        self.starts = text.line_starts(_line_width(style))
        self.page_starts = self.starts[:-1][:: self.lines_a_page] or [0]
        _check_pages(len(self.page_starts))
        self.heights = [style.page_height] * (len(self.page_starts) - 1)
        self.heights.append(last_height or style.page_height)

    def left(self, position: Any, line_start: Any) -> Any:
        units = self.text.offsets[position] - self.text.offsets[line_start]
        return self.style.margin + units * self.style.font_size / UNITS_A_SIZE

    def baseline(self, line: Any) -> Any:
        style = self.style
        return np.rint(style.margin + style.font_size * (ASCENT + style.line_height * line))

    def boxes(self, start: int, stop: int) -> list[Box]:
        """One box for each line that holds some of the text from `start` to `stop`."""
        boxes, size = [], self.style.font_size
        for line in range(
            max(bisect_right(self.starts, start) - 1, 0), bisect_left(self.starts, stop)
        ):
            first, last = max(start, self.starts[line]), min(stop, self.starts[line + 1])
            while last > first and self.text.is_space[last - 1]:
                last -= 1
            if last > first:
                page, row = divmod(line, self.lines_a_page)
                left, right = (self.left(at, self.starts[line]) for at in (first, last))
                top = max(int(self.baseline(row) - ASCENT * size + 0.5), 0)
                bottom = min(int(top + LINE_EXTENT * size + 0.5), self.heights[page])
                boxes.append(
                    Box(page, int(left), top, min(int(right) + 1, self.style.page_width), bottom)
                )
        return boxes


def _check_pages(pages: int) -> None:
    if pages > MAX_PAGES:
        raise LongneedleError(
            f"A row would need more than the limit of {MAX_PAGES:,} pages. "
            "Lower font_size or the length, or enlarge the page."
        )


def layout_at_ratio(text: Text, settings: DrawingSettings, visual_tokens: float) -> Layout:
    """The pages whose visual tokens come nearest, filled with the largest font that fits.

    Whole pages are too coarse for a short row, so the last one may be cut short.
    """
    full = settings.page_tokens(settings.page_height)
    pages = int(visual_tokens // full)
    _check_pages(pages)
    shortest = min(2 * settings.margin + settings.page_height // 8, settings.page_height)
    heights = range(settings.page_height, shortest - 1, -_HEIGHT_STEP)
    # A tiling model can make more tokens of a thin strip than of a whole page.
    cheaper = [height for height in heights if settings.page_tokens(height) <= full]
    choices = [(before, height) for before in (max(pages - 1, 0), pages) for height in cheaper]
    before, last_height = min(
        choices, key=lambda c: abs(c[0] * full + settings.page_tokens(c[1]) - visual_tokens)
    )

    def sized(steps: int) -> Style:
        return msgspec.structs.replace(settings, font_size=SMALLEST_FONT + steps * _SIZE_STEP)

    def overflows(steps: int) -> bool:
        style = sized(steps)
        room = before * style.lines_in(style.page_height) + style.lines_in(last_height)
        width = _line_width(style)
        if width < text.widest or text.offsets[-1] > 2 * room * width:
            return True
        return len(text.line_starts(width)) - 1 > room

    steps = bisect_left(
        range(int((LARGEST_FONT - SMALLEST_FONT) / _SIZE_STEP)), True, key=overflows
    )
    if steps == 0:
        raise LongneedleError(
            f"compression_ratio={settings.compression_ratio:g} would need a font below "
            f"{SMALLEST_FONT} px. Lower the ratio."
        )
    layout = Layout(text, sized(steps - 1))
    return Layout(text, layout.style, last_height) if len(layout.heights) > before else layout
