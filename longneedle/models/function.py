"""A plain Python function as a model."""

import inspect
import io
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from longneedle.core.errors import LongneedleError, require
from longneedle.models.background import concurrently, positive, start
from longneedle.models.base import Reply, Request


class Function:
    """From `messages` to the reply's text. It may be async.

    It is given `max_new_tokens` and `answer_prefix` too if it names them. With `batch_size`, each
    argument is a list, and so is the result. Page images come as PIL images.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        *,
        batch_size: int | None = None,
        concurrency: int = 8,
    ) -> None:
        inner = function.func if isinstance(function, partial) else function
        self._function, self._name = (
            function,
            name or getattr(inner, "__name__", type(inner).__name__),
        )
        self._batch_size = None if batch_size is None else positive("batch_size", batch_size)
        self._concurrency = positive("concurrency", concurrency)
        self._is_async = any(map(inspect.iscoroutinefunction, (inner, type(inner).__call__)))
        try:
            named = set(inspect.signature(function).parameters)
        except ValueError:  # A built-in may have no signature.
            named = set()
        self._extras = named & {"max_new_tokens", "answer_prefix"}

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"model": self._name, "backend": "function"}

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        size = self._batch_size or 1
        if self._is_async:
            yield from concurrently(self._ask_async, requests, self._concurrency, size)
            return
        while batch := list(islice(requests, size)):
            began, result = time.monotonic(), self._call(batch)
            if inspect.iscoroutine(result):  # As from a lambda around an async function.
                result = start(result).result()
            yield from self._as_replies(batch, result, began)

    async def _ask_async(self, batch: list[Request]) -> list[Reply]:
        began = time.monotonic()
        return self._as_replies(batch, await self._call(batch), began)

    def _call(self, batch: list[Request]) -> Any:
        chats = list(map(_messages, batch))
        extras = {name: [getattr(request, name) for request in batch] for name in self._extras}
        if self._batch_size:
            return self._function(chats, **extras)
        return self._function(chats[0], **{name: values[0] for name, values in extras.items()})

    def _as_replies(self, batch: list[Request], result: Any, began: float) -> list[Reply]:
        texts = result if self._batch_size else [result]
        if not isinstance(texts, list | tuple) or len(texts) != len(batch):
            raise LongneedleError(f"{self._name} must give a list with a text for each chat.")
        if odd := [type(text).__name__ for text in texts if not isinstance(text, str)]:
            raise LongneedleError(f"{self._name} gave a {odd[0]}. It must give the reply's text.")
        seconds = round((time.monotonic() - began) / len(batch), 3)
        return [
            Reply(request.id, text, seconds=seconds)
            for request, text in zip(batch, texts, strict=True)
        ]


def _messages(request: Request) -> list[dict[str, Any]]:
    def opened(part: dict[str, Any]) -> dict[str, Any]:
        if "image" not in part:
            return part
        return part | {"image": require("PIL.Image", "render").open(io.BytesIO(part["image"]))}

    messages = [dict(message) for message in request.messages]
    for message in messages:
        if not isinstance(message["content"], str):
            message["content"] = list(map(opened, message["content"]))
    if request.prefill and request.answer_prefix:
        messages.append({"role": "assistant", "content": request.answer_prefix})
    return messages
