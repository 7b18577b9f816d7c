"""Telling whether a server that refuses a row, in words that we do not know, does so for length.

The evidence is that no row nearly as long has been answered, while a short copy of this one is.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import BriefRow
from longneedle.models.backend import Backend
from longneedle.models.base import Reply, Request, parts_of

_NEARLY_THE_SAME_LENGTH = 1.02
_SMALLEST_WINDOW = 500  # No server refuses fewer tokens for their number.
_KEPT_CHARACTERS = 100  # Of each text in a short copy.
_KEPT_FIRST_MESSAGES = 3


class RefusalCheck:
    """Checks the refusals of one model, with one short request for each length of a config."""

    def __init__(self, model: Backend) -> None:
        self._model = model
        self._longest_answered = 0
        self._takes_short_copy: dict[tuple[str, int | None], bool] = {}
        self._taken_for_length: list[tuple[int, Reply]] = []

    def learn(self, tokens: int, reply: Reply) -> None:
        if reply.status in ("ok", "cut_off"):
            self._longest_answered = max(self._longest_answered, tokens)

    def checked(self, row: BriefRow, request: Request, tokens: int, reply: Reply) -> Reply:
        """The reply, as `too_long` if the evidence says that it is."""
        self.learn(tokens, reply)
        if not reply.rejected or not self._is_longer_than_all_answered(tokens):
            return reply
        place = (row.config, row.target_tokens)
        if place not in self._takes_short_copy:
            self._takes_short_copy[place] = self._is_answered(_short_copy(request))
        if not self._takes_short_copy[place]:
            return reply
        self._taken_for_length.append((tokens, reply))
        return msgspec.structs.replace(reply, status="too_long")

    def disproved(self) -> Iterator[Reply]:
        """The refusals that were taken for length until a row as long was answered."""
        taken, self._taken_for_length = self._taken_for_length, []
        for tokens, failure in taken:
            if not self._is_longer_than_all_answered(tokens):
                yield failure

    def _is_longer_than_all_answered(self, tokens: int) -> bool:
        return tokens > max(_NEARLY_THE_SAME_LENGTH * self._longest_answered, _SMALLEST_WINDOW)

    def _is_answered(self, request: Request) -> bool:
        try:
            [reply] = self._model.replies(iter([request]))
        except LongneedleError:  # Raising it here would lose the replies that are in flight.
            return False
        return reply.status in ("ok", "cut_off")


def _short_copy(request: Request) -> Request:
    """It keeps the roles, a page and the settings, since the server may object to any of those."""
    first = list(request.messages[:_KEPT_FIRST_MESSAGES])
    later = request.messages[_KEPT_FIRST_MESSAGES:]
    # Turns are left out in pairs, so that the roles still alternate.
    last = later[-1:] if len(later) % 2 else later[-2:]
    messages = [_short_message(message) for message in [*first, *last]]
    return msgspec.structs.replace(request, id="short copy", messages=messages, follows="")


def _short_message(message: Mapping[str, Any]) -> Mapping[str, Any]:
    parts = parts_of(message)
    text = "".join(part.get("text", "") for part in parts)[-_KEPT_CHARACTERS:]
    pages = [part for part in parts if "image" in part]
    if not pages:
        return {**message, "content": text}
    return {**message, "content": [pages[0], {"type": "text", "text": text}]}
