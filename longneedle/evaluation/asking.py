"""A row as a request."""

from collections.abc import Mapping
from typing import Any

import msgspec

from longneedle.core.rows import BriefRow, Row
from longneedle.models.base import Request
from longneedle.render.drawn_rows import PageText, drawing_of, pages_of


class Asking(msgspec.Struct, frozen=True):
    """All that, besides the row and the model, decides what is asked."""

    text_only: bool = False
    max_new_tokens: int | None = None
    prefill: bool = False
    join_user_turns: bool = False

    @property
    def unsent_columns(self) -> list[str]:
        return ["images"] if self.text_only else []

    def reply_room(self, row: BriefRow) -> int:
        return self.max_new_tokens or row.max_new_tokens

    def prompt_tokens(self, row: BriefRow) -> int | None:
        """By the build's count, with pages at their visual tokens."""
        drawing = None if self.text_only else drawing_of(row)
        if drawing and row.n_tokens:
            return row.n_tokens - drawing.text_tokens + drawing.visual_tokens
        return row.n_tokens

    def request(self, row: Row) -> Request:
        messages: list[Mapping[str, Any]] = list(row.messages)
        if not self.text_only and (pages := pages_of(row)):
            text = row.columns(PageText)
            parts: list[dict[str, Any]] = [
                {"type": "text", "text": text.preamble},
                *({"type": "image", "image": page} for page in pages),
                {"type": "text", "text": text.question},
            ]
            system = [m for m in row.messages if m["role"] == "system" and row.context_span]
            messages = [
                *system,
                {"role": "user", "content": [p for p in parts if p.get("text") != ""]},
            ]
        elif self.join_user_turns:
            messages = []
            for message in row.messages:
                if messages and messages[-1]["role"] == message["role"] == "user":
                    joined = f"{messages.pop()['content']}\n\n{message['content']}"
                    message = {"role": "user", "content": joined}
                messages.append(message)
        return Request(row.id, messages, self.reply_room(row), row.answer_prefix, self.prefill)
