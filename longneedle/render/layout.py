"""Breaks a text into lines and pages. It uses whole numbers only, so it is the same everywhere."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import product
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
# Chinese, Japanese and Korean lie between these, and their lines may break between any characters.
_FIRST_UNSPACED = 0x2E80
_LAST_UNSPACED = 0xFFEF
# The steps, in pixels, in which a font's size and a last page's height are fitted to a ratio.
_SIZE_STEP = 0.125
_HEIGHT_STEP = 8
_HEIGHT_STEP_FOR_A_PROCESSOR = 32  # A processor may take a second to count a page.
Offsets = tuple[int, int]


class Text:
    """A text measured in one face, at no size yet. A run of white space is as wide as one space.

    Attributes:
        is_space: For each character, whether it is white space.
        keys: The different characters, each as twice its code point, plus 1 if it is bold.
        kinds: For each character, its index in `keys`.
        fonts: For each key, the font that draws it.
        widest: The width of the widest character, in font units.
        offsets: For each character, the width of all those before it.
    """

    def __init__(
        self,
        text: str,
        style: Style,
        bold: Sequence[Offsets] = (),
        grey: Sequence[Offsets] = (),
        shaded: Sequence[Offsets] = (),
    ) -> None:
        self.grey = grey
        self.shaded = shaded
        codes = np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32).astype(np.int64)
        self.is_space = np.isin(codes, _SPACE_CODES)
        keys = np.where(self.is_space, ord(" "), codes) * 2
        for start, stop in bold:
            keys[start:stop] += 1
        self.keys = np.flatnonzero(np.bincount(keys, minlength=1))
        self.kinds = self.keys.searchsorted(keys)
        self._measure(style)
        self._starts = [*self._possible_line_starts(codes), len(text)]
        # A line must start at each date of a conversation, and after each kept line break.
        forced = [start for start, _ in grey]
        if style.keep_line_breaks:
            forced += np.flatnonzero(codes == ord("\n")).tolist()
        self._forced = sorted({len(text), *map(self._next_start, forced)})

    def _measure(self, style: Style) -> None:
        self.fonts = []
        widths = []
        for key in self.keys.tolist():
            code, is_bold = divmod(key, 2)
            font = font_for(style.font, bool(is_bold), code)
            self.fonts.append(font)
            widths.append(font.advances[code] if font else 0)
        self.widest = max(widths, default=0)
        advances = np.array(widths, dtype=np.int64)[self.kinds]
        is_further_space = self.is_space[1:] & self.is_space[:-1]
        advances[1:][is_further_space] = 0
        self.offsets = np.concatenate(([0], advances.cumsum()))

    def _possible_line_starts(self, codes: Any) -> list[int]:
        follows_space = self.is_space[:-1]
        is_unspaced = (codes >= _FIRST_UNSPACED) & (codes <= _LAST_UNSPACED)
        may_start = ~self.is_space
        may_start[1:] &= follows_space | (is_unspaced[:-1] & is_unspaced[1:])
        if is_unspaced.any():
            may_start[1:] &= follows_space | ~np.isin(codes[1:], _NEVER_STARTS_A_LINE)
        return np.flatnonzero(may_start).tolist()

    def _next_start(self, position: int) -> int:
        return self._starts[bisect_left(self._starts, position)]

    def line_starts(self, width: int) -> list[int]:
        """Where each line starts, and where the last ends, for lines of `width` font units."""
        size = len(self.is_space)
        start = self._starts[0]
        starts = [start]
        while start < size:
            stop = int(self.offsets.searchsorted(self.offsets[start] + width, "right")) - 1
            if stop < size and self.is_space[stop]:
                stop = self._next_start(stop)
            else:
                word_start = self._starts[bisect_right(self._starts, stop) - 1]
                if word_start > start:  # If not, one word is wider than the line, and it breaks.
                    stop = word_start
            next_forced = self._forced[bisect_right(self._forced, start)]
            start = min(max(stop, start + 1), next_forced)
            starts.append(start)
        return starts


class Box(NamedTuple):
    page: int
    left: int
    top: int
    right: int
    bottom: int


def line_width(style: Style) -> int:
    return int((style.page_width - 2 * style.margin) * UNITS_A_SIZE / style.font_size)


class Layout:
    def __init__(self, text: Text, style: Style, last_height: int | None = None) -> None:
        self.text = text
        self.style = style
        self.lines_a_page = style.lines_in(style.page_height)
        if not self.lines_a_page or line_width(style) < text.widest:
            raise LongneedleError(
                f"A page of {style.page_width} × {style.page_height} px with a margin of "
                f"{style.margin} is too small for one line at {style.font_size:g} px. "
                "Enlarge the page, or lower font_size or margin."
            )
        self.starts = text.line_starts(line_width(style))
        self.page_starts = self.starts[:-1][:: self.lines_a_page] or [0]
        check_pages(len(self.page_starts))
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
        boxes = []
        first_line = max(bisect_right(self.starts, start) - 1, 0)
        for line in range(first_line, bisect_left(self.starts, stop)):
            first = max(start, self.starts[line])
            last = min(stop, self.starts[line + 1])
            while last > first and self.text.is_space[last - 1]:
                last -= 1
            if last > first:
                boxes.append(self._box(line, first, last))
        return boxes

    def _box(self, line: int, first: int, last: int) -> Box:
        size = self.style.font_size
        page, row = divmod(line, self.lines_a_page)
        left = int(self.left(first, self.starts[line]))
        right = min(int(self.left(last, self.starts[line])) + 1, self.style.page_width)
        top = max(int(self.baseline(row) - ASCENT * size + 0.5), 0)
        bottom = min(int(top + LINE_EXTENT * size + 0.5), self.heights[page])
        return Box(page, left, top, right, bottom)


def check_pages(pages: int) -> None:
    if pages > MAX_PAGES:
        raise LongneedleError(
            f"A row would need more than the limit of {MAX_PAGES:,} pages. "
            "Lower font_size or the length, or enlarge the page."
        )


def _nearest_pages(settings: DrawingSettings, visual_tokens: float) -> tuple[int, int]:
    """The number of whole pages, and the height of one more, that come nearest to the tokens."""
    page_tokens = settings.page_tokens(settings.page_height)
    pages = int(visual_tokens // page_tokens)
    check_pages(pages)
    shortest = min(2 * settings.margin + settings.page_height // 8, settings.page_height)
    step = _HEIGHT_STEP_FOR_A_PROCESSOR if settings.counts_with_processor else _HEIGHT_STEP
    heights = range(settings.page_height, shortest - 1, -step)
    # A tiling model can make more tokens of a thin strip than of a whole page.
    cheaper = [height for height in heights if settings.page_tokens(height) <= page_tokens]

    def distance(choice: tuple[int, int]) -> float:
        whole_pages, height = choice
        return abs(whole_pages * page_tokens + settings.page_tokens(height) - visual_tokens)

    return min(product((max(pages - 1, 0), pages), cheaper), key=distance)


def layout_at_ratio(text: Text, settings: DrawingSettings, visual_tokens: float) -> Layout:
    """The pages whose visual tokens come nearest, filled with the largest font that fits.

    Whole pages are too coarse for a short row, so the last one may be cut short.
    """
    whole_pages, last_height = _nearest_pages(settings, visual_tokens)

    def sized(steps: int) -> Style:
        return msgspec.structs.replace(settings, font_size=SMALLEST_FONT + steps * _SIZE_STEP)

    def overflows(steps: int) -> bool:
        style = sized(steps)
        room = whole_pages * style.lines_in(style.page_height) + style.lines_in(last_height)
        width = line_width(style)
        if width < text.widest or text.offsets[-1] > 2 * room * width:
            return True
        return len(text.line_starts(width)) - 1 > room

    all_steps = range(int((LARGEST_FONT - SMALLEST_FONT) / _SIZE_STEP))
    first_too_large = bisect_left(all_steps, True, key=overflows)
    if first_too_large == 0:
        raise LongneedleError(
            f"compression_ratio={settings.compression_ratio:g} would need a font below "
            f"{SMALLEST_FONT} px. Lower the ratio."
        )
    layout = Layout(text, sized(first_too_large - 1))
    if len(layout.heights) <= whole_pages:  # The text ends before the last page begins.
        return layout
    return Layout(text, layout.style, last_height)
