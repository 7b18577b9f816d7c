"""How a page looks."""

import math
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from longneedle.core.errors import LongneedleError
from longneedle.render.visual_tokens import PageCounting

Pixels = Annotated[int, Meta(ge=1, le=8192)]
Colour = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z", description="a colour, like #1a2b3c")]
SMALLEST_FONT = 4
LARGEST_FONT = 200
# The room that a line's letters need above the baseline, and in all, in font sizes.
ASCENT = 0.95
LINE_EXTENT = 1.2


class Style(msgspec.Struct, frozen=True):
    font: Literal["dejavu", "helvetica", "times", "courier"] = "dejavu"
    font_size: Annotated[float, Meta(ge=SMALLEST_FONT, le=LARGEST_FONT)] = 12.0
    line_height: Annotated[float, Meta(ge=1, le=5)] = 1.2
    page_width: Pixels = 896
    page_height: Pixels = 896
    margin: Annotated[int, Meta(ge=0, le=4096)] = 0
    text_color: Colour = "#000000"
    background: Colour = "#ffffff"
    keep_line_breaks: bool = False
    image_format: Literal["jpeg", "png"] = "jpeg"
    quality: Annotated[int, Meta(ge=10, le=100)] = 85

    def lines_in(self, height: int) -> int:
        spare = height - 2 * self.margin - LINE_EXTENT * self.font_size
        return max(math.floor(spare / (self.font_size * self.line_height) + 1e-9) + 1, 0)


class DrawingSettings(Style, frozen=True):
    """The settings that drawn rows add."""

    compression_ratio: Annotated[float, Meta(ge=0.1, le=100)] | None = None
    # The tokens of any page, a model family's rule, or a model whose processor counts them.
    visual_tokens: Annotated[int, Meta(ge=1)] | str = "qwen2.5-vl"
    visual_token_options: dict[str, Any] | None = None  # They go to that processor.

    @property
    def counts_with_processor(self) -> bool:
        return isinstance(self.visual_tokens, str) and not self._counting.is_rule

    @property
    def _counting(self) -> PageCounting:
        return PageCounting(str(self.visual_tokens), self.visual_token_options or {})

    def page_tokens(self, height: int) -> int:
        if isinstance(self.visual_tokens, int):
            return self.visual_tokens
        return self._counting.tokens(self.page_width, height)

    def check(self) -> None:
        if self.text_color.lower() == self.background.lower():
            raise LongneedleError(
                "text_color equals background, so pages would be blank. Change one."
            )
        if self.visual_token_options and not self.counts_with_processor:
            raise LongneedleError(
                "visual_token_options are for a model's processor. Set visual_tokens to its name."
            )


def is_drawing_setting(key: str) -> bool:
    return key in DrawingSettings.__struct_fields__
