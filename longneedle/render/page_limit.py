"""Refusing a row of far too many pages from a sample of its text, before it is measured whole."""

from longneedle.render.layout import Text, check_pages, line_width
from longneedle.render.style import DrawingSettings

SAMPLE_CHARACTERS = 64_000
_PIECES = 16
_MARGIN = 1.1  # A row that is nearer to the limit than this is laid out, and then counted.


def check_pages_of_sample(
    context: str, tokens: int, settings: DrawingSettings, scale: float = 1
) -> None:
    """The row is `scale` times as long as this `context` of so many `tokens`."""
    if settings.compression_ratio:
        pages = tokens / settings.compression_ratio / settings.page_tokens(settings.page_height)
    else:
        sample = _sample_of(context)
        lines = len(Text(sample, settings).line_starts(line_width(settings))) - 1
        lines_a_page = settings.lines_in(settings.page_height)
        if not (sample and lines_a_page):  # The layout says what is wrong with such a page.
            return
        pages = lines / lines_a_page * len(context) / len(sample)
    check_pages(int(scale * pages / _MARGIN))


def _sample_of(context: str) -> str:
    if len(context) <= SAMPLE_CHARACTERS:
        return context
    step = len(context) // _PIECES
    piece = SAMPLE_CHARACTERS // _PIECES
    return "".join(context[number * step : number * step + piece] for number in range(_PIECES))
