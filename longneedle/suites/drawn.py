"""Any task, with its rows' contexts drawn as pages."""

from collections.abc import Iterator, Mapping
from typing import Any

from longneedle.errors import LongneedleError
from longneedle.render.drawn_rows import DRAWN_COLUMNS, lay_out, page_images
from longneedle.render.faces import versions
from longneedle.render.layout import Layout
from longneedle.render.style import DrawingSettings
from longneedle.rows import Row
from longneedle.suites.base import Task
from longneedle.text.tokenizer import Tokenizer

_BYTES_A_PAGE = 300_000


class DrawnTask(Task):
    """A text row may bring a `style` of its own. The user's settings override it."""

    def __init__(self, task: Task, overrides: Mapping[str, Any], tokenizer: Tokenizer) -> None:
        if "font_size" in overrides and overrides.get("compression_ratio"):
            raise LongneedleError("compression_ratio picks the font size. Set only one of the two.")
        DrawingSettings(**overrides).check()
        self._task, self._overrides, self._tokenizer = task, overrides, tokenizer
        self.renderer = versions()
        self.describe_like(task)
        self.columns = task.columns | DRAWN_COLUMNS
        # A grid ends at its longest length, so too many pages are refused before any is drawn.
        pages = [
            self._laid_out(next(task.rows(split, index, index + 1)))[0]["n_pages"]
            for split, size in task.splits.items()
            for index in (0, size - 1)
        ]
        self.row_bytes = task.row_bytes + _BYTES_A_PAGE * sum(pages) // len(pages)

    def _laid_out(self, row: Row) -> tuple[Row, Layout]:
        settings = DrawingSettings(**{**row.get("style", {}), **self._overrides})
        return lay_out(row, settings, self._tokenizer)

    def rows(self, split: str, start: int, stop: int) -> Iterator[Row]:
        for text_row in self._task.rows(split, start, stop):
            row, layout = self._laid_out(text_row)
            yield row | {"images": page_images(layout)}
