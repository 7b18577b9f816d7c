"""A task's drafts as finished rows: checked, named, and with their gold reply and pages."""

import json
import traceback
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from longneedle.authoring.tasks import Cell, Draft, Task
from longneedle.core.columns import Record, Schema, schema_of
from longneedle.core.errors import LongneedleError, brief
from longneedle.core.rows import COMMON_SCHEMA, GoldReply, Row, RowId
from longneedle.render.drawn_rows import DRAWN_SCHEMA, lay_out, page_images
from longneedle.render.faces import versions
from longneedle.render.layout import Layout
from longneedle.render.style import DrawingSettings
from longneedle.scoring.metric import METRICS
from longneedle.store.packing import Packing
from longneedle.text.tokenizer import Tokenizer

_BYTES_A_PAGE = 300_000


class TextRows:
    """The rows of one config, in the form that the store writes."""

    renderer: Mapping[str, str] = {}

    def __init__(self, suite: str, config: str, task: Task) -> None:
        self.suite = suite
        self.config = config
        self.task = task
        self.splits = task.splits
        self.row_bytes = task.row_bytes
        self.packing = self._packing()
        self._own: Schema = {}
        for kind in task.columns:
            self._own |= schema_of(kind)
        taken = self._own.keys() & COMMON_SCHEMA.keys()
        if taken:
            raise LongneedleError(f"{suite} declares {taken.pop()}, a column that every row has.")
        self.schema = COMMON_SCHEMA | self._own
        if "train" in task.splits:
            self.schema |= schema_of(GoldReply)

    @property
    def cells(self) -> Sequence[Cell]:
        """The cells of the task's grid. A task that has no grid has none."""
        return getattr(self.task, "cells", ())

    def _packing(self) -> Packing:
        return Packing.for_rows(self.row_bytes, self.task.rows_share_text, self.task.rows_a_context)

    def records(self, split: str, start: int, stop: int) -> Iterator[Record]:
        return (row.to_record() for row, _ in self._rows(split, start, stop))

    def records_without_images(self, split: str, start: int, stop: int) -> Iterator[Record]:
        return self.records(split, start, stop)

    def _rows(self, split: str, start: int, stop: int) -> Iterator[tuple[Row, Draft]]:
        try:
            for draft in self.task.drafts(split, start, stop):
                yield self._finished(split, draft), draft
        except TypeError as error:  # A struct raises this for an undeclared or missing field.
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise LongneedleError(
                f"{self.suite} failed to make a row: {brief(error)} "
                f"({place.filename}, line {place.lineno})."
            ) from error

    def _own_columns(self, draft: Draft) -> Record:
        values: Record = {}
        if self.task.columns_differ:
            values = dict.fromkeys(self._own)
        for group in draft.columns:
            values |= msgspec.to_builtins(group)
            if type(group) not in self.task.columns:
                names = ", ".join(group.__struct_fields__)
                raise LongneedleError(f"{type(group).__name__} ({names}) is not among `columns`.")
        missing = self._own.keys() - values.keys()
        if missing:
            raise LongneedleError(f"The column {min(missing)} is declared, and missing.")
        return values

    def _finished(self, split: str, draft: Draft) -> Row:
        try:
            draft.check()
            extra = self._own_columns(draft)
        except LongneedleError as error:
            raise LongneedleError(f"{self.suite} made an invalid row. {error}") from None
        METRICS.get(draft.metric)  # This makes a metric with no entry point known by its name.
        key = draft.key
        if split == "train":
            key = f"train/{key}"
            reply = draft.metric.gold_reply(draft.answers)
            extra["completion"] = [{"role": "assistant", "content": reply}]
        return Row(
            id=str(RowId(self.config, key)),
            suite=self.suite,
            config=self.config,
            task=draft.task,
            language=draft.language,
            messages=draft.prompt.messages,
            answer_prefix=draft.answer_prefix,
            answers=draft.answers,
            metric=draft.metric.name,
            metric_kwargs=json.dumps(dict(draft.options)),
            target_tokens=draft.target_tokens,
            n_tokens=draft.prompt.n_tokens,
            max_new_tokens=draft.max_new_tokens,
            depth=draft.depth,
            needles=draft.prompt.needles,
            context_span=draft.prompt.context_span,
            extra=extra,
        )


class DrawnRows(TextRows):
    """Rows that are drawn as pages too. The user's `style` overrides a draft's own."""

    def __init__(
        self, suite: str, config: str, task: Task, style: Mapping[str, Any], tokenizer: Tokenizer
    ) -> None:
        if "font_size" in style and style.get("compression_ratio"):
            raise LongneedleError("compression_ratio picks the font size. Set only one of the two.")
        DrawingSettings(**style).check()
        super().__init__(suite, config, task)
        self._style = style
        self._tokenizer = tokenizer
        self.renderer = versions()
        self.schema |= DRAWN_SCHEMA
        # A grid ends at its longest length, so too many pages are refused before any is drawn.
        pages = []
        for split, size in task.splits.items():
            for index in (0, size - 1):
                _, layout = next(self._laid_out(split, index, index + 1))
                pages.append(len(layout.heights))
        self.row_bytes += _BYTES_A_PAGE * sum(pages) // len(pages)
        self.packing = self._packing()

    def _laid_out(self, split: str, start: int, stop: int) -> Iterator[tuple[Record, Layout]]:
        for row, draft in self._rows(split, start, stop):
            settings = DrawingSettings(**{**draft.style, **self._style})
            yield lay_out(row, settings, self._tokenizer)

    def records(self, split: str, start: int, stop: int) -> Iterator[Record]:
        for record, layout in self._laid_out(split, start, stop):
            yield record | {"images": page_images(layout)}

    def records_without_images(self, split: str, start: int, stop: int) -> Iterator[Record]:
        return (record for record, _ in self._laid_out(split, start, stop))
