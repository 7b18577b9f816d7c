"""Turns a text row into a drawn one, and checks a drawn row against its text."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from longneedle.core.columns import Columns, Record, Schema, schema_of
from longneedle.core.errors import require
from longneedle.core.output_files import output_folder
from longneedle.core.rows import COMMON_SCHEMA, BriefRow, Row, Segments, Transcript
from longneedle.render.layout import Box, Layout, Offsets, Text, layout_at_ratio
from longneedle.render.page_limit import SAMPLE_CHARACTERS, check_pages_of_sample
from longneedle.render.pages import draw, encode
from longneedle.render.style import DrawingSettings, Style
from longneedle.text.tokenizer import Tokenizer

# Two pages are alike if, shrunk by this factor, they differ by at most this share of their ink.
_SHRINK = 4
_MOST_DIFFERENCE = 0.35
_SAMPLES_IN_A_LONG_ROW = 10  # A shorter row is measured whole about as soon.
_OUTLINE_COLOURS = {"target": "#d00000", "distractor": "#0050d0"}


class PageText(Columns, frozen=True):
    """The text to send before and after a row's pages."""

    preamble: str
    question: str


class Drawing(PageText, frozen=True):
    n_pages: int
    last_page_height: int
    page_starts: list[int]
    style: Style
    text_tokens: int
    visual_tokens: int
    compression_ratio: float


class _StoredImage(msgspec.Struct):
    bytes: bytes


class _Images(Columns, frozen=True):
    images: list[_StoredImage] | None = None


_NEEDLE_PLACE = {"page": "int64", "boxes": [dict.fromkeys(Box._fields, "int64")]}
DRAWN_SCHEMA: Schema = {
    "needles": [COMMON_SCHEMA["needles"][0] | _NEEDLE_PLACE],
    "preamble": "string",
    "images": ["image"],
    **schema_of(Drawing),
}


def is_drawn(row: BriefRow) -> bool:
    return bool(row.extra.get("style"))


def as_text_row(row: BriefRow) -> BriefRow:
    """A drawn row as it was asked with `text_only`."""
    return msgspec.structs.replace(row, extra=row.extra | {"style": None})


def drawing_of(row: BriefRow) -> Drawing | None:
    if not is_drawn(row):
        return None
    return row.columns(Drawing)


def pages_of(row: Row) -> list[bytes]:
    """Its page images; none for a text row."""
    return [image.bytes for image in row.columns(_Images).images or []]


class Content(NamedTuple):
    """A row in three parts, of which `context` is drawn. `needles` are offsets in it."""

    preamble: str
    context: str
    question: str
    needles: list[Offsets]
    segments: Segments | None


def content_of(row: Row) -> Content:
    if row.context_span:
        before, context, after = row.split_context()
        segments = row.columns(Transcript).segments
        return Content(before.strip(), context, after.strip(), row.needle_offsets(), segments)
    return _content_of_chat(row)


def _content_of_chat(row: Row) -> Content:
    """Every message but the last is drawn, as a conversation."""
    *chat, question = row.messages
    lines = [f"{message['role']}: {message['content']}" for message in chat]
    ends = (np.cumsum([len(line) + 1 for line in lines]) - 1).tolist()
    starts = [end - len(line) for end, line in zip(ends, lines, strict=True)]
    origins = [end - len(message["content"]) for end, message in zip(ends, chat, strict=True)]
    spans = []
    for needle in row.needles:
        origin = origins[needle.message]
        spans.append((origin + needle.start, origin + needle.end))
    turns = Segments([], [message["role"] for message in chat], starts, ends)
    return Content("", "\n".join(lines), question["content"], spans, turns)


def _measured(content: Content, style: Style) -> Text:
    """Conversations get grey dates, bold speakers, and every other turn shaded."""
    bold = []
    grey = []
    turns = []
    segments = content.segments
    if segments:
        for speaker, start, end in zip(segments.speaker, segments.start, segments.end, strict=True):
            if speaker is None:
                grey.append((start, end))
            else:
                bold.append((start, start + len(speaker) + 1))
                turns.append((start, end))
    return Text(content.context, style, bold, grey, turns[1::2])


def _layout_columns(row: Row, content: Content, layout: Layout) -> Record:
    needles = []
    for needle, offsets in zip(row.needles, content.needles, strict=True):
        boxes = layout.boxes(*offsets)
        page = boxes[0].page if boxes else None
        place = {"page": page, "boxes": [box._asdict() for box in boxes]}
        needles.append(msgspec.structs.asdict(needle) | place)
    return {
        "needles": needles,
        "preamble": content.preamble,
        "question": content.question,
        "n_pages": len(layout.heights),
        "last_page_height": layout.heights[-1],
        "page_starts": layout.page_starts,
    }


def lay_out(row: Row, settings: DrawingSettings, tokenizer: Tokenizer) -> tuple[Record, Layout]:
    """The drawn row but for its `images`, and the layout to draw them from."""
    content = content_of(row)
    text_tokens = tokenizer.count(content.context)
    if len(content.context) > _SAMPLES_IN_A_LONG_ROW * SAMPLE_CHARACTERS:
        check_pages_of_sample(content.context, text_tokens, settings)
    text = _measured(content, settings)
    if settings.compression_ratio:
        layout = layout_at_ratio(text, settings, text_tokens / settings.compression_ratio)
    else:
        layout = Layout(text, settings)
    visual_tokens = sum(map(settings.page_tokens, layout.heights))
    measures = {
        "style": {name: getattr(layout.style, name) for name in Style.__struct_fields__},
        "text_tokens": text_tokens,
        "visual_tokens": visual_tokens,
        "compression_ratio": round(text_tokens / visual_tokens, 4),
    }
    return row.to_record() | _layout_columns(row, content, layout) | measures, layout


def page_images(layout: Layout) -> list[dict[str, Any]]:
    return [{"bytes": encode(page, layout), "path": None} for page in draw(layout)]


def _opened(stored: bytes) -> Any:
    return require("PIL.Image", "render").open(io.BytesIO(stored))


def drawing_problems(record: Record, tokenizer: Tokenizer) -> Iterator[str]:
    """Lays the text out again, and compares the columns and every page with that."""
    row = Row.from_record(record)
    content = content_of(row)
    drawing = row.columns(Drawing)
    images = pages_of(row)
    style = drawing.style
    last_height = min(drawing.last_page_height, style.page_height)
    layout = Layout(_measured(content, style), style, last_height)
    expected = _layout_columns(row, content, layout)
    expected["text_tokens"] = tokenizer.count(content.context)
    for name, value in expected.items():
        if record[name] != value:
            yield f"its {name} is not what its text gives"
    if drawing.compression_ratio != round(drawing.text_tokens / max(drawing.visual_tokens, 1), 4):
        yield "its compression_ratio is not its text_tokens over its visual_tokens"
    if len(images) != len(layout.heights):
        yield f"it has {len(images)} images, and its text fills {len(layout.heights)} pages"
        return
    for number, (stored, page) in enumerate(zip(images, draw(layout), strict=True)):
        if not _alike(stored, page):
            yield f"page {number} does not show its text"


def _coarse(image: Any) -> Any:
    return np.asarray(image.convert("L").reduce(_SHRINK), dtype=np.int16)


def _alike(stored: bytes, page: Any) -> bool:
    """The comparison lets JPEG's noise and another FreeType pass, but not other words."""
    try:
        image = _opened(stored)
        if image.size != page.size:
            return False
        found = _coarse(image)
    except OSError:
        return False
    wanted = _coarse(page)
    texture = np.abs(wanted - int(wanted.mean())).sum()
    return bool(np.abs(found - wanted).sum() <= _MOST_DIFFERENCE * texture + wanted.size)


def save_outlined(row: Row, folder: Path) -> list[Path]:
    """The row's pages as PNG files, with targets outlined in red and distractors in blue."""
    pages = [_opened(stored).convert("RGB") for stored in pages_of(row)]
    content = content_of(row)
    style = row.columns(Drawing).style
    layout = Layout(_measured(content, style), style, pages[-1].height)
    for needle, offsets in zip(row.needles, content.needles, strict=True):
        colour = _OUTLINE_COLOURS[needle.role]
        for box in layout.boxes(*offsets):
            pen = require("PIL.ImageDraw", "render").Draw(pages[box.page])
            pen.rectangle((box.left - 1, box.top - 1, box.right, box.bottom), outline=colour)
    names = [f"page-{number:03}.png" for number in range(len(pages))]
    with output_folder(folder) as scratch:
        for page, name in zip(pages, names, strict=True):
            page.save(scratch / name)
    return [folder / name for name in names]
