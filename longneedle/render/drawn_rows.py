"""Turns a text row into a drawn one, and checks a drawn row against its text."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from longneedle.errors import require
from longneedle.render.layout import Box, Layout, Span, Text, layout_at_ratio
from longneedle.render.pages import draw, encode
from longneedle.render.style import STYLE_COLUMN, DrawingSettings, Style
from longneedle.rows import COMMON_COLUMNS, Row, split_context
from longneedle.text.tokenizer import Tokenizer

_BOX = dict.fromkeys(Box._fields, "int64")
DRAWN_COLUMNS = {
    "needles": [COMMON_COLUMNS["needles"][0] | {"page": "int64", "boxes": [_BOX]}],
    "preamble": "string",
    "images": ["image"],
    "question": "string",
    "n_pages": "int64",
    "last_page_height": "int64",
    "page_starts": ["int64"],
    "style": STYLE_COLUMN,
    "text_tokens": "int64",
    "visual_tokens": "int64",
    "compression_ratio": "float64",
}
_MOST_DIFFERENCE = 0.35


class Content(NamedTuple):
    """A row in three parts, of which `context` is drawn. `needles` are offsets in it."""

    preamble: str
    context: str
    question: str
    needles: list[Span]
    segments: dict[str, list[Any]] | None


def content_of(row: Row) -> Content:
    if row["context_span"]:
        before, context, after = split_context(row)
        spans = [(n["start"] - len(before), n["end"] - len(before)) for n in row["needles"]]
        return Content(before.strip(), context, after.strip(), spans, row.get("segments"))
    # A chat: every message but the last is drawn, as a conversation.
    *chat, question = row["messages"]
    lines = [f"{message['role']}: {message['content']}" for message in chat]
    ends = (np.cumsum([len(line) + 1 for line in lines]) - 1).tolist()
    starts = [end - len(line) for end, line in zip(ends, lines, strict=True)]
    origins = [end - len(message["content"]) for end, message in zip(ends, chat, strict=True)]
    spans = [
        (origins[n["message"]] + n["start"], origins[n["message"]] + n["end"])
        for n in row["needles"]
    ]
    segments: dict[str, list[Any]] = {
        "speaker": [m["role"] for m in chat],
        "start": starts,
        "end": ends,
    }
    return Content("", "\n".join(lines), question["content"], spans, segments)


def _measured(content: Content, style: Style) -> Text:
    """Conversations get grey dates, bold speakers, and every other turn shaded."""
    bold, grey, turns = [], [], []
    if segments := content.segments:
        columns = (segments[name] for name in ("speaker", "start", "end"))
        for speaker, start, end in zip(*columns, strict=True):
            if speaker is None:
                grey.append((start, end))
            else:
                bold.append((start, start + len(speaker) + 1))
                turns.append((start, end))
    return Text(content.context, style, bold, grey, turns[1::2])


def _layout_columns(row: Row, content: Content, layout: Layout) -> Row:
    boxes = [[box._asdict() for box in layout.boxes(*span)] for span in content.needles]
    return {
        "needles": [
            needle | {"page": own[0]["page"] if own else None, "boxes": own}
            for needle, own in zip(row["needles"], boxes, strict=True)
        ],
        "preamble": content.preamble,
        "question": content.question,
        "n_pages": len(layout.heights),
        "last_page_height": layout.heights[-1],
        "page_starts": layout.page_starts,
    }


def lay_out(row: Row, settings: DrawingSettings, tokenizer: Tokenizer) -> tuple[Row, Layout]:
    """The drawn row but for its `images`, and the layout to draw them from."""
    content = content_of(row)
    text, text_tokens = _measured(content, settings), tokenizer.count(content.context)
    if settings.compression_ratio:
        layout = layout_at_ratio(text, settings, text_tokens / settings.compression_ratio)
    else:
        layout = Layout(text, settings)
    visual_tokens = sum(map(settings.page_tokens, layout.heights))
    measures = {
        "style": {name: getattr(layout.style, name) for name in STYLE_COLUMN},
        "text_tokens": text_tokens,
        "visual_tokens": visual_tokens,
        "compression_ratio": round(text_tokens / visual_tokens, 4),
    }
    return row | _layout_columns(row, content, layout) | measures, layout


def page_images(layout: Layout) -> list[dict[str, Any]]:
    return [{"bytes": encode(page, layout), "path": None} for page in draw(layout)]


def _opened(stored: dict[str, Any]) -> Any:
    return require("PIL.Image", "render").open(io.BytesIO(stored["bytes"]))


def drawing_problems(row: Row, tokenizer: Tokenizer) -> Iterator[str]:
    """Lays the text out again, and compares the columns and every page with that."""
    content, style = content_of(row), msgspec.convert(row["style"], DrawingSettings)
    layout = Layout(
        _measured(content, style), style, min(row["last_page_height"], style.page_height)
    )
    expected = _layout_columns(row, content, layout)
    expected |= {"text_tokens": tokenizer.count(content.context), "_context": content.context}
    for name in expected:
        if name in row and row[name] != expected[name]:
            yield f"its {name} is not what its text gives"
    if len(row["images"]) != len(layout.heights):
        yield f"it has {len(row['images'])} images, and its text fills {len(layout.heights)} pages"
        return
    for number, (stored, page) in enumerate(zip(row["images"], draw(layout), strict=True)):
        if not _alike(stored, page):
            yield f"page {number} does not show its text"


def _alike(stored: dict[str, Any], page: Any) -> bool:
    """Compared coarsely, so that JPEG's noise and another FreeType pass and other words do not."""
    try:
        image = _opened(stored)
        if image.size != page.size:
            return False
        found, wanted = (
            np.asarray(p.convert("L").reduce(4), dtype=np.int16) for p in (image, page)
        )
    except OSError:
        return False
    texture = np.abs(wanted - int(wanted.mean())).sum()
    return bool(np.abs(found - wanted).sum() <= _MOST_DIFFERENCE * texture + wanted.size)


def save_outlined(row: Row, folder: Path) -> list[Path]:
    """The row's pages as PNG files, with targets outlined in red and distractors in blue."""
    pages = [_opened(stored).convert("RGB") for stored in row["images"]]
    for needle in row["needles"]:
        colour = "#d00000" if needle["role"] == "target" else "#0050d0"
        for box in needle["boxes"]:
            corners = (box["left"] - 1, box["top"] - 1, box["right"], box["bottom"])
            require("PIL.ImageDraw", "render").Draw(pages[box["page"]]).rectangle(
                corners, outline=colour
            )
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"page-{number:03}.png" for number in range(len(pages))]
    for page, path in zip(pages, paths, strict=True):
        page.save(path)
    return paths
